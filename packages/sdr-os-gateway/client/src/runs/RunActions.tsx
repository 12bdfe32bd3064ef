import { Download, Play, Route, Square, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, ask, ofRun, type Problem, type Schema } from "../gateway/api";
import type { operations } from "../gateway/schema";
import { FormDialog } from "../parts/FormDialog";
import { toast } from "../parts/Toast";
import { canDrive } from "./Status";

type Run = Schema["RunDetail"];
type FileName = operations["download"]["parameters"]["path"]["name"];

export function RunActions({ run, onDone }: { run: Run; onDone: () => void }) {
  const [extending, setExtending] = useState(false);
  const onDisk = "config.toml" in run.files;
  const halted = run.status === "stopped" || run.status === "crashed";

  async function stop() {
    const { problem } = await ask(() => api().POST("/api/runs/{run_id}/stop", ofRun(run.id)));
    toast(problem);
    if (onDisk || problem) onDone();
    else location.assign("#/runs");
  }
  async function resume(steps?: number) {
    const request = { ...ofRun(run.id), body: { steps } };
    const { problem } = await ask(() => api().POST("/api/runs/{run_id}/resume", request));
    onDone();
    return problem;
  }
  return (
    <>
      {run.has_job && (
        <button type="button" onClick={stop} disabled={run.status === "stopping"}>
          <Square size={14} /> {run.status === "queued" ? "Cancel" : "Stop training"}
        </button>
      )}
      {run.status === "crashed" && (
        <button type="button" onClick={stop}>
          <X size={16} /> Dismiss
        </button>
      )}
      {halted && onDisk && !run.result && (
        <button type="button" onClick={() => setExtending(true)}>
          <Play size={16} /> Resume
        </button>
      )}
      {run.result && !run.has_job && run.status !== "running" && (
        <button type="button" onClick={() => setExtending(true)}>
          <Play size={16} /> Train more
        </button>
      )}
      {"policy.onnx" in run.files && (
        <button type="button" onClick={() => download(run, "policy.onnx")}>
          <Download size={16} /> Policy
        </button>
      )}
      {canDrive(run) && (
        <a class="button primary" href={`#/drive/${run.id}`}>
          <Route size={16} /> Drive
        </a>
      )}
      {extending && <MoreSteps run={run} onSubmit={resume} onClose={() => setExtending(false)} />}
    </>
  );
}

type MoreProps = {
  run: Run;
  onSubmit: (steps?: number) => Promise<Problem | undefined>;
  onClose: () => void;
};

function MoreSteps({ run, onSubmit, onClose }: MoreProps) {
  const planned = Number(run.settings["training.steps"]);
  const further = run.result ? 2 * run.steps : undefined;
  return (
    <FormDialog
      title={run.result ? "Train more" : "Resume"}
      action="Go on"
      onSubmit={({ steps }) => onSubmit(steps ? Number(steps) : undefined)}
      onClose={onClose}
    >
      <label>
        Steps in all
        <input
          name="steps"
          type="number"
          required={Boolean(run.result)}
          min={run.steps + 1}
          placeholder={planned ? "As planned" : "Until it passes"}
          defaultValue={planned > run.steps ? planned : further}
        />
        <small>It has done {run.steps.toLocaleString("en")}. The best policy is kept.</small>
      </label>
    </FormDialog>
  );
}

export function Downloads({ run }: { run: Run }) {
  return (
    <div class="row">
      {Object.entries(run.files).map(([name, bytes]) => (
        <button type="button" key={name} onClick={() => download(run, name as FileName)}>
          <Download size={14} /> {name}{" "}
          <small>{Math.ceil(bytes / 1000).toLocaleString("en")} kB</small>
        </button>
      ))}
    </div>
  );
}

/** A plain link cannot carry the token, so the file is fetched and then handed over. */
async function download(run: Run, name: FileName) {
  const params = { path: { run_id: run.id, name } };
  const { data, problem } = await ask(() =>
    api().GET("/api/runs/{run_id}/files/{name}", { params, parseAs: "blob" }),
  );
  toast(problem);
  if (!data) return;
  const href = URL.createObjectURL(data);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
