import { stored } from "../stored";

export const BLANK = {
  task: "",
  robot: "",
  backend: "",
  steps: "",
  name: "",
  seed: "",
  settings: "",
};
export type Draft = typeof BLANK;

/** The form for a new run. It outlives Escape, a reload, a restart and a training that crashes. */
export const [draft, amend] = stored<Draft>("draft", (found) => {
  const texts = Object.entries(found).filter(([key, x]) => key in BLANK && typeof x === "string");
  return { ...BLANK, ...Object.fromEntries(texts) };
});
