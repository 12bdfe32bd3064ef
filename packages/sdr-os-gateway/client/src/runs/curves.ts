import { words } from "../format";
import type { Row } from "../gateway/useMetrics";

export type Curve = { metric: string; title: string; note?: string };

const HEADLINES: Curve[] = [
  { metric: "reward", title: "Reward", note: "per step" },
  {
    metric: "test/strain",
    title: "Distance from passing",
    note: "lower is better; 1 is at the limit",
  },
  { metric: "linear_error", title: "Speed error", note: "m/s" },
  { metric: "turn_error", title: "Turn error", note: "rad/s" },
  { metric: "lean", title: "Lean", note: "rad" },
];
const AXES = ["iteration", "steps", "seconds"];
const TERM = "reward/";

/** Sorts whatever figures a task and a learner log into those to show first, terms, and the rest. */
export function curvesOf(rows: Row[]) {
  const names = new Set<string>();
  for (const row of rows) for (const name in row) names.add(name);
  const known = [...AXES, ...HEADLINES.map((curve) => curve.metric)];
  const plain = (metric: string): Curve => ({ metric, title: words(metric.replace(TERM, "")) });
  return {
    headlines: HEADLINES.filter((curve) => names.has(curve.metric)),
    terms: [...names].filter((name) => name.startsWith(TERM)).map(plain),
    others: [...names].filter((name) => !name.includes("/") && !known.includes(name)).map(plain),
  };
}
