import { Footprints, GitCompareArrows, Plus, Route } from "lucide-preact";
import { useState } from "preact/hooks";
import { duration, figure, moment, NOTHING } from "../format";
import { api, type Schema } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { Empty, Heading, Pending } from "../parts/Layout";
import { COLOURS } from "../parts/Plot";
import { StartDialog } from "./StartDialog";
import { canDrive, describe, Status } from "./Status";

export function RunsPage() {
  const runs = useAnswer(() => api().GET("/api/runs"), 2000);
  const [chosen, setChosen] = useState<string[]>([]);
  const [starting, setStarting] = useState(false);
  const toggle = (id: string) =>
    setChosen(chosen.includes(id) ? chosen.filter((each) => each !== id) : [...chosen, id]);
  const start = (
    <button type="button" class="primary" onClick={() => setStarting(true)}>
      <Plus size={16} /> New run
    </button>
  );
  return (
    <main class="page">
      <Heading title="Runs" lead="Every training, from here or from the command line.">
        {(runs.data?.length ?? 0) > 1 && (
          <button
            type="button"
            disabled={chosen.length < 2}
            title="Tick two runs or more"
            onClick={() => location.assign(`#/compare/${chosen.join()}`)}
          >
            <GitCompareArrows size={16} /> Compare {chosen.length || ""}
          </button>
        )}
        {runs.data?.length !== 0 && start}
      </Heading>
      <Pending of={runs} />
      {runs.data?.length === 0 && (
        <Empty Icon={Footprints} title="No runs yet">
          <p>Pick a robot and a task, watch it learn, and then take it for a walk.</p>
          {start}
        </Empty>
      )}
      {Boolean(runs.data?.length) && (
        <table class="card runs">
          <thead>
            <tr>
              <th aria-label="Compare" />
              <th>Run</th>
              <th>Status</th>
              <th class="number">Steps</th>
              <th class="number">Time</th>
              <th class="number">Started</th>
              <th aria-label="Drive" />
            </tr>
          </thead>
          <tbody>
            {runs.data?.map((run) => (
              <RunRow key={run.id} run={run} chosen={chosen} onToggle={() => toggle(run.id)} />
            ))}
          </tbody>
        </table>
      )}
      {starting && <StartDialog onClose={() => setStarting(false)} />}
    </main>
  );
}

type RowProps = { run: Schema["Run"]; chosen: string[]; onToggle: () => void };

function RunRow({ run, chosen, onToggle }: RowProps) {
  const checked = chosen.includes(run.id);
  return (
    <tr>
      <td>
        <input
          type="checkbox"
          aria-label={`Compare ${run.name}`}
          checked={checked}
          disabled={!checked && chosen.length >= COLOURS.length}
          onChange={onToggle}
        />
      </td>
      <td class="name">
        <a href={`#/runs/${run.id}`}>
          <b>{run.name}</b>
          <small>{run.problem || describe(run)}</small>
          <small class="folded">
            {figure(run.steps)} steps · {duration(run.seconds)} · {moment(run.started)}
          </small>
        </a>
      </td>
      <td>
        <Status run={run} />
      </td>
      <td class="number">{run.steps ? figure(run.steps) : NOTHING}</td>
      <td class="number">{run.steps ? duration(run.seconds) : NOTHING}</td>
      <td class="number soft">{moment(run.started)}</td>
      <td class="number">
        {canDrive(run) && (
          <a class="button small" href={`#/drive/${run.id}`}>
            <Route size={14} /> Drive
          </a>
        )}
      </td>
    </tr>
  );
}
