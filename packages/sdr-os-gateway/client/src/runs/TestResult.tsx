import { Check, X } from "lucide-preact";
import { NOTHING, sentence } from "../format";
import type { Schema } from "../gateway/api";

export function TestResult({ result }: { result: Schema["Result"] }) {
  return (
    <section class="card stack">
      <header class="spread">
        <h2>The test</h2>
        {result.mock && <span class="badge warn">Fake device</span>}
        <span class={`badge ${result.passed ? "good" : "warn"}`}>
          {result.passed ? "Every check passed" : "Some checks failed"}
        </span>
      </header>
      <p>
        The exported policy in simulation, each figure against its limit. {result.confirmation}{" "}
        Trained on {result.device}.
      </p>
      <div class="scroll">
        <table>
          <thead>
            <tr>
              <th>Check</th>
              {result.conditions.map((condition) => (
                <th key={condition}>{sentence(condition)}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {Object.entries(result.checks).map(([label, cells]) => (
              <tr key={label}>
                <td>{sentence(label)}</td>
                {cells.map((cell, index) => (
                  <Figure key={result.conditions[index]} {...cell} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}

export function Figure({ text, passed }: Schema["Cell"]) {
  if (!text) return <td class="soft">{NOTHING}</td>;
  const Icon = passed ? Check : X;
  return (
    <td class={passed ? "passed" : "missed"}>
      <Icon size={14} aria-label={passed ? "passed" : "failed"} /> {text}
    </td>
  );
}
