import { ChevronDown } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { figure } from "../format";
import { api, ofRun, type Schema } from "../gateway/api";
import { useAnswer } from "../gateway/useAnswer";
import { Press } from "../parts/Press";
import type { Link } from "./link";
import { RuntimeBadge, Vitals } from "./Runtime";

const name = (steps: number | null) =>
  steps === null ? "Best policy" : `After ${figure(steps)} steps`;

/** In place of a run: the robot, whether it is real, and what drives it. */
export function Title({ link, stage }: { link: Link; stage: Schema["Stage"] }) {
  const skill = link.shown.value?.skills.skill;
  const runtime = link.shown.value?.runtime;
  return (
    <div class="policy">
      <div class="row">
        <a href="#/drive">{stage.robot}</a>
        {stage.runtime ? (
          <RuntimeBadge real={stage.runtime.real} />
        ) : (
          <span class="badge live still">Simulation</span>
        )}
      </div>
      {runtime ? (
        <Vitals of={runtime} skill={skill} />
      ) : (
        <small>{skill ? `Policy: ${skill}` : skill === null && "Limp: its motors only damp"}</small>
      )}
    </div>
  );
}

/**
 * Which run and which of its checkpoints. The list grows while the run trains.
 * It is no `select`, whose open list takes every key away from the page, even the stop.
 */
export function Policy({ link, runId }: { link: Link; runId: string }) {
  const run = useAnswer(() => api().GET("/api/runs/{run_id}", ofRun(runId)), 2000).data;
  const [open, setOpen] = useState(false);
  const current = link.shown.value?.checkpoint ?? null;
  const best = run?.files["policy.onnx"] ? [null] : [];
  const choices = [...best, ...(run?.checkpoints.toReversed() ?? [])];

  useEffect(() => {
    const leaving = new AbortController();
    const close = (event: Event) => {
      const inside = event.target instanceof Element && event.target.closest(".policy");
      if (event instanceof KeyboardEvent ? event.code === "Escape" : !inside) setOpen(false);
    };
    for (const type of ["pointerdown", "keydown"]) addEventListener(type, close, leaving);
    return () => leaving.abort();
  }, []);

  function choose(checkpoint: number | null) {
    link.send({ type: "load", checkpoint });
    setOpen(false);
  }
  return (
    <div class="policy">
      <div class="row">
        <a href={`#/runs/${runId}`}>{run?.name}</a>
        <span class="badge live still">Simulation</span>
      </div>
      <Press
        class="small"
        aria-label={`Checkpoint: ${name(current)}`}
        aria-expanded={open && link.driving}
        disabled={!link.driving}
        onPress={() => setOpen(!open)}
      >
        {name(current)} <ChevronDown size={15} />
      </Press>
      {open && link.driving && (
        <fieldset class="menu" aria-label="Checkpoints">
          {choices.map((steps) => (
            <Press
              key={steps}
              value={steps ?? ""}
              aria-pressed={steps === current}
              onPress={() => choose(steps)}
            >
              {name(steps)}
            </Press>
          ))}
        </fieldset>
      )}
    </div>
  );
}
