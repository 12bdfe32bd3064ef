import { Hourglass } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { duration, figure } from "../format";
import { api, ofRun, type Schema } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { type Row, useMetrics } from "../gateway/useMetrics";
import { Facts } from "../parts/Facts";
import { Empty, Heading, Pending } from "../parts/Layout";
import { Notice } from "../parts/Notice";
import { colour } from "../parts/Plot";
import { Chart } from "./Chart";
import { type Curve, curvesOf } from "./curves";
import { Replay } from "./Replay";
import { Downloads, RunActions } from "./RunActions";
import { describe, Status } from "./Status";
import { TestResult } from "./TestResult";

type Run = Schema["RunDetail"];

export function RunPage({ id }: { id: string }) {
  const answer = useAnswer(() => api().GET("/api/runs/{run_id}", ofRun(id)), 1000);
  const { rows = [], problem } = useMetrics([id])[id] ?? {};
  const run = answer.data;
  return (
    <main class="page">
      {run && (
        <Heading
          back="runs"
          title={run.name}
          lead={
            <>
              <Status run={run} /> {describe(run)}
            </>
          }
        >
          <RunActions run={run} onDone={answer.refresh} />
        </Heading>
      )}
      <Pending of={answer} />
      {run && (
        <Notice problem={run.problem ? split(run.problem) : answer.problem ? undefined : problem} />
      )}
      {run?.has_job && !rows.length && <Waiting queued={run.status === "queued"} />}
      {run && rows.length > 0 && <Progress run={run} rows={rows} />}
      {run?.has_replay && <Replay key={run.status} id={id} />}
      {run?.result && <TestResult result={run.result} />}
      {run && <Records run={run} />}
    </main>
  );
}

/** A training's last words are a cause, and then a fix on the lines below. */
function split(words: string) {
  const [cause = "", ...fix] = words.split("\n");
  return { cause, fix: fix.join(" ") };
}

function Waiting({ queued }: { queued: boolean }) {
  return (
    <Empty Icon={Hourglass} title={queued ? "Waiting for its turn" : "Getting ready"}>
      <p>
        {queued
          ? "It starts when the trainings ahead of it have ended."
          : "The engine and the learner are loading. Curves appear with the first iteration."}
      </p>
    </Empty>
  );
}

function Progress({ run, rows }: { run: Run; rows: Row[] }) {
  const { headlines, terms, others } = useMemo(() => curvesOf(rows), [rows]);
  const [expanded, setExpanded] = useState(false);
  const last = rows.at(-1) as Row;
  const total = Number(run.settings["training.steps"]);
  const line = ({ metric, title }: Curve, index = 0) => ({
    label: title,
    colour: colour(index),
    metric,
    rows,
  });
  const chart = (curve: Curve) => <Chart key={curve.metric} {...curve} lines={[line(curve)]} />;
  return (
    <>
      <Facts
        tiles
        facts={[
          ["Steps", figure(last.steps) + (total > (last.steps ?? 0) ? ` of ${figure(total)}` : "")],
          ["Time", duration(last.seconds ?? 0)],
          ["Steps a second", figure(run.result?.steps_per_second ?? last.steps_per_second)],
          ["Reward", figure(last.reward)],
        ]}
      />
      <div class="grid charts">
        {headlines.map(chart)}
        {terms.length > 1 && <Chart wide title="Reward terms" lines={terms.map(line)} />}
      </div>
      <details onToggle={(event) => setExpanded(event.currentTarget.open)}>
        <summary>{others.length} more curves</summary>
        <div class="grid">{expanded && others.map(chart)}</div>
      </details>
    </>
  );
}

function Records({ run }: { run: Run }) {
  if (!Object.keys(run.files).length) return null;
  const settings = Object.entries(run.settings);
  return (
    <section class="card stack">
      <h2>Files</h2>
      <Downloads run={run} />
      {settings.length > 0 && (
        <details class="settings">
          <summary>Settings</summary>
          <Facts facts={settings} />
        </details>
      )}
    </section>
  );
}
