import type { ComponentChildren } from "preact";
import { duration, figure, NOTHING, sentence } from "../format";
import type { Schema } from "../gateway/api";
import { colour } from "../parts/Plot";
import { Status } from "./Status";
import { Figure } from "./TestResult";

type Entrant = Schema["Entrant"];
type Row = [label: string, cell: (entrant: Entrant) => ComponentChildren];

const RESULTS: Row[] = [
  ["Verdict", ({ run }) => <Status run={run} />],
  ["Steps to pass", (each) => figure(each.steps_to_pass)],
  ["Seconds to pass", (each) => each.seconds_to_pass?.toFixed(1) ?? NOTHING],
  [
    "Worst check",
    ({ strain }) => (strain === null ? NOTHING : `${Math.round(100 * strain)}% of its limit`),
  ],
  ["Steps in all", ({ run }) => figure(run.steps)],
  ["Time in all", ({ run }) => duration(run.seconds)],
  ["Steps a second", ({ run }) => figure(run.result?.steps_per_second)],
];

/** One column for each run, the best first: its results, its settings and its checks. */
export function Standings({ comparison }: { comparison: Schema["Comparison"] }) {
  const { entrants, best, defaults } = comparison;
  const row = ([label, cell]: Row, note?: string) => (
    <tr key={label}>
      <th scope="row">
        {label} {note && <small>default {note}</small>}
      </th>
      {entrants.map((each) => (
        <td key={each.run.id}>{cell(each)}</td>
      ))}
    </tr>
  );
  const part = (title: string, rows: ComponentChildren[]) =>
    rows.length > 0 && (
      <tbody>
        <tr class="part">
          <th colSpan={entrants.length + 1}>{title}</th>
        </tr>
        {rows}
      </tbody>
    );
  const settings = Object.entries(defaults).map(([key, usual]) =>
    row([key, (each) => each.settings[key] ?? NOTHING], usual),
  );
  const checks = entrants.map(({ run }) => checksOf(run.result));
  const labels = new Set(checks.flatMap((each) => [...each.keys()]));
  const checkRows = [...labels].map((label) => (
    <tr key={label}>
      <th scope="row">{label}</th>
      {entrants.map(({ run }, index) => (
        <Figure key={run.id} text="" passed {...checks[index]?.get(label)} />
      ))}
    </tr>
  ));
  return (
    <div class="card scroll">
      <table class="standings">
        <thead>
          <tr>
            <td />
            {entrants.map(({ run }, index) => (
              <th key={run.id} scope="col">
                <a href={`#/runs/${run.id}`} style={{ color: colour(index) }}>
                  {run.name}
                </a>{" "}
                {run.id === best && <span class="badge good">Best</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{RESULTS.map((each) => row(each))}</tbody>
        {part("Settings that differ", settings)}
        {part("Checks, each against its limit", checkRows)}
      </table>
    </div>
  );
}

function checksOf(result: Schema["Result"] | null) {
  const cells = Object.entries(result?.checks ?? {}).flatMap(([name, row]) =>
    row.map((cell, index) => [`${sentence(name)} (${result?.conditions[index]})`, cell] as const),
  );
  return new Map(cells.filter(([, cell]) => cell.text));
}
