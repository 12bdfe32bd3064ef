import { stored } from "../stored";

export const BLANK = {
  task: "",
  robot: "",
  motion: "",
  motionName: "",
  fps: "",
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

/** The attributes of an input that is kept in the draft. */
export function field(name: keyof Draft) {
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }) =>
    amend({ [name]: currentTarget.value });
  return { name, value: draft.value[name], onInput };
}
