import { useRef } from "preact/hooks";
import { api, ask, fileBody, type Schema } from "../gateway/api";
import { type Fields, FormDialog } from "../parts/FormDialog";

type Props = { limits: Schema["Uploads"]; onClose: () => void };

const mebibytes = (bytes: number) => `${bytes / 2 ** 20} MiB`;

export function UploadDialog({ limits, onClose }: Props) {
  const chooser = useRef<HTMLInputElement>(null);

  async function upload({ model, skip, all }: Fields) {
    const file = chooser.current?.files?.[0] as File;
    // The gateway refuses it too, but a browser that is still sending may never hear why.
    if (file.size > limits.most_bytes) {
      const cause = `${file.name} is over ${mebibytes(limits.most_bytes)}.`;
      return { cause, fix: "Leave out all but the robot's model and its meshes." };
    }
    const choices = { skip_missing_meshes: Boolean(skip), all_joints: Boolean(all) };
    const params = { query: { filename: file.name, model, ...choices } };
    const { data, problem } = await ask(() =>
      api().POST("/api/uploads", { params, ...fileBody(file) }),
    );
    if (data) location.assign(`#/robots/${data.name}`);
    return problem;
  }
  return (
    <FormDialog title="Upload a robot" action="Check it" onSubmit={upload} onClose={onClose}>
      <label>
        File
        <input ref={chooser} type="file" required accept=".urdf,.xml,.mjcf,.zip" />
        <small>
          A URDF or an MJCF, alone or zipped with its meshes. Up to {mebibytes(limits.most_bytes)},
          and {mebibytes(limits.most_unpacked_bytes)} in {limits.most_files.toLocaleString("en")}{" "}
          files when unpacked. Xacro is not run.
        </small>
      </label>
      <label>
        Model in the archive
        <input name="model" placeholder="Needed only if it holds several" />
      </label>
      <label class="row">
        <input name="skip" type="checkbox" /> Go on without missing collision meshes
      </label>
      <label class="row">
        <input name="all" type="checkbox" /> Drive a humanoid's waist and arms too, for a clip
      </label>
    </FormDialog>
  );
}
