import { useState } from "preact/hooks";
import { sentence } from "../format";
import { api, ask } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { type Fields, FormDialog } from "../parts/FormDialog";
import { ClipFields } from "./ClipFields";
import { amend, BLANK, draft, field } from "./draft";

export function StartDialog({ onClose }: { onClose: () => void }) {
  const tasks = useAnswer(() => api().GET("/api/tasks")).data ?? [];
  const robots = useAnswer(() => api().GET("/api/robots")).data ?? [];
  const backends = useAnswer(() => api().GET("/api/backends")).data ?? [];
  const task = tasks.find((each) => each.name === draft.value.task) ?? tasks[0];
  const named = (name?: string) => robots.find((each) => each.name === name);
  const robot = named(draft.value.robot) ?? named(task?.robot);
  // Settings that are left from the last time must not be hidden.
  const [expanded] = useState(Boolean(draft.peek().settings));
  return (
    <FormDialog
      title="New run"
      action="Start training"
      onSubmit={start}
      onClose={onClose}
      onClear={() => amend(BLANK)}
    >
      <Choice
        name="task"
        among={tasks}
        value={task}
        // One task's own robot gives way to the next one's.
        onChange={(task) => amend({ task, robot: isOwn(robot, tasks) ? "" : draft.value.robot })}
      />
      <Choice name="robot" among={robots} value={robot} onChange={(robot) => amend({ robot })} />
      {task?.takes_motion && <ClipFields />}
      <div class="pair">
        <label>
          Backend
          <select {...field("backend")}>
            <option value="">Best available</option>
            {backends.map(({ name, available, device }) => (
              <option key={name} value={name} disabled={!available}>
                {name} ({device ?? "not available"})
              </option>
            ))}
          </select>
        </label>
        <label>
          Steps
          <input {...field("steps")} type="number" min="1" placeholder="Until it passes" />
        </label>
        <label>
          Name
          <input
            {...field("name")}
            maxLength={60}
            pattern="[\p{L}\p{N}_ .\-]*"
            title="Letters, digits, spaces, dots and dashes"
            placeholder="Automatic"
          />
        </label>
        <label>
          Seed
          <input {...field("seed")} type="number" min="0" placeholder="0" />
        </label>
      </div>
      <details open={expanded}>
        <summary>More settings</summary>
        <label>
          <small>One on each line, as name=value.</small>
          <textarea
            {...field("settings")}
            aria-label="Settings"
            rows={3}
            spellcheck={false}
            placeholder={"training.envs=512\nnetwork.actor=[128, 128]"}
          />
        </label>
      </details>
    </FormDialog>
  );
}

function isOwn(robot: Entry | undefined, tasks: { robot: string }[]): boolean {
  return tasks.some((task) => task.robot === robot?.name);
}

type Entry = { name: string; summary: string };
type ChoiceProps = { name: string; among: Entry[]; value?: Entry; onChange: (n: string) => void };

function Choice({ name, among, value, onChange }: ChoiceProps) {
  return (
    <label>
      {sentence(name)}
      <select
        name={name}
        required
        value={value?.name}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {among.map((entry) => (
          <option key={entry.name}>{entry.name}</option>
        ))}
      </select>
      <small>{value?.summary ?? "Loading…"}</small>
    </label>
  );
}

async function start({ task = "", steps, seed, fps, settings = "", ...named }: Fields) {
  const lines = settings.split("\n").filter((line) => line.trim());
  const pairs = lines.map((line) => line.split(/=(.*)/, 2).map((part) => part.trim()));
  const bare = lines.find((_, index) => !(pairs[index]?.[0] && pairs[index][1]));
  if (bare) {
    const fix = "Write a name, an equals sign and a value, such as training.envs=512.";
    return { cause: `'${bare.trim()}' is not of the form name=value.`, fix };
  }
  const body = {
    ...named,
    task,
    steps: steps ? Number(steps) : null,
    fps: fps ? Number(fps) : null,
    seed: seed ? Number(seed) : null,
    settings: Object.fromEntries(pairs),
  };
  const { data, problem } = await ask(() => api().POST("/api/runs", { body }));
  if (data) {
    amend({ name: "" });
    location.assign(`#/runs/${data.id}`);
  }
  return problem;
}
