import { useEffect, useRef, useState } from "preact/hooks";
import { api, ask, fileBody, type Problem } from "../gateway/api";
import { Notice } from "../parts/Notice";
import { amend, draft, field } from "./draft";

/** The gateway refuses more too, but a browser that is still sending may never hear why. */
const MOST_MEBIBYTES = 32;

/** The clip is uploaded as soon as it is chosen, so that the form keeps it through a reload. */
export function ClipFields() {
  const [problem, setProblem] = useState<Problem>();
  const { motion, motionName } = draft.value;
  const input = useRef<HTMLInputElement>(null);
  // Once the form is cleared or an upload refused, the file must not seem to be chosen.
  useEffect(() => {
    if (!motion && input.current?.validity.valid) input.current.value = "";
  }, [motion, problem]);

  async function upload(chooser: HTMLInputElement) {
    const file = chooser.files?.[0];
    if (!file) return;
    amend({ motion: "", motionName: "" });
    chooser.setCustomValidity("The clip is still being uploaded.");
    const { data, problem } = await send(file);
    chooser.setCustomValidity("");
    setProblem(problem);
    if (data)
      amend({ motion: data.id, motionName: `Uploaded ${data.name}, of ${data.joints} joints` });
  }
  return (
    <>
      <div class="pair">
        <label>
          Clip
          <input
            ref={input}
            type="file"
            accept=".csv,.tsv,.txt"
            required={!motion}
            // Or choosing the same file again, once it is mended, would do nothing.
            onClick={(event) => Object.assign(event.currentTarget, { value: "" })}
            onChange={(event) => upload(event.currentTarget)}
          />
          <small>{motionName || "A CSV file with a row for each frame."}</small>
          <input type="hidden" name="motion" value={motion} />
        </label>
        <label>
          Frames a second
          <input {...field("fps")} type="number" min="5" max="1000" step="any" placeholder="30" />
          <small>The file does not say.</small>
        </label>
      </div>
      <Notice problem={problem} />
    </>
  );
}

async function send(file: File) {
  if (file.size > MOST_MEBIBYTES * 2 ** 20) {
    const cause = `${file.name} is over ${MOST_MEBIBYTES} MiB.`;
    return { data: undefined, problem: { cause, fix: "Cut out the part to learn." } };
  }
  const params = { query: { filename: file.name } };
  return ask(() => api().POST("/api/motions", { params, ...fileBody(file) }));
}
