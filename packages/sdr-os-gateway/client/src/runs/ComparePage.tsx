import { useMemo, useState } from "preact/hooks";
import { api } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { useMetrics } from "../gateway/useMetrics";
import { Heading, Pending } from "../parts/Layout";
import { Notice } from "../parts/Notice";
import { colour } from "../parts/Plot";
import { type Across, Chart } from "./Chart";
import { curvesOf } from "./curves";
import { Standings } from "./Standings";

export function ComparePage({ ids }: { ids: string[] }) {
  const answer = useAnswer(
    () => api().GET("/api/comparison", { params: { query: { run: ids } } }),
    3000,
  );
  const metrics = useMetrics(ids);
  const [across, setAcross] = useState<Across>("steps");
  const { headlines, terms } = useMemo(
    () => curvesOf(Object.values(metrics).flatMap((each) => each.rows)),
    [metrics],
  );
  const comparison = answer.data;
  const lines = (metric: string) =>
    (comparison?.entrants ?? []).map(({ run }, index) => ({
      label: run.name,
      colour: colour(index),
      metric,
      rows: metrics[run.id]?.rows ?? [],
    }));
  const charts = (curves: typeof terms) =>
    curves.map((curve) => (
      <Chart key={curve.metric} {...curve} across={across} lines={lines(curve.metric)} />
    ));
  return (
    <main class="page">
      <Heading back="runs" title="Compare" lead={comparison?.ranking}>
        {(["steps", "seconds"] as const).map((axis) => (
          <button
            type="button"
            key={axis}
            aria-pressed={axis === across}
            onClick={() => setAcross(axis)}
          >
            By {axis}
          </button>
        ))}
      </Heading>
      <Pending of={answer} />
      {comparison && (
        <>
          {comparison.cautions.map((cause) => (
            <Notice key={cause} tone="warn" problem={{ cause, fix: "" }} />
          ))}
          <Standings comparison={comparison} />
          {comparison.file_changes.map((change) => (
            <p key={change}>{change}</p>
          ))}
          <div class="grid charts">{charts(headlines)}</div>
          {terms.length > 0 && <h2>Reward terms</h2>}
          <div class="grid">{charts(terms)}</div>
        </>
      )}
    </main>
  );
}
