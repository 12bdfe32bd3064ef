import { NOTHING, signed } from "../format";
import type { Schema } from "../gateway/api";
import { Facts } from "../parts/Facts";
import { Meter } from "../parts/Meter";
import { colour, Plot } from "../parts/Plot";
import type { Frame, Link } from "./link";
import { Readings } from "./Runtime";

const AXES = [
  ["Forward", "m/s"],
  ["Left", "m/s"],
  ["Turn", "rad/s"],
] as const;
const [ACTUAL, COMMANDED] = [colour(0), colour(1)];
/** Frames over which a shown speed is averaged: about one stride, whose sway it hides. */
const STRIDE = 20;
const GAIT_FRAMES = 120;

export function Telemetry({ link, stage }: { link: Link; stage: Schema["Stage"] }) {
  const frame = link.shown.value;
  const latency = link.latency.value;
  return (
    <>
      <Facts
        tiles
        facts={[
          ["Link", link.stale.value ? "Lost" : link.transport.value],
          ["Latency", latency === undefined ? NOTHING : `${Math.round(latency)} ms`],
          ["Viewers", String(frame?.viewers ?? NOTHING)],
        ]}
      />
      {stage.runtime ? (
        frame?.runtime && <Readings of={frame.runtime} />
      ) : (
        <Simulated link={link} stage={stage} />
      )}
    </>
  );
}

function Simulated({ link, stage }: { link: Link; stage: Schema["Stage"] }) {
  const frame = link.shown.value;
  return (
    <>
      {stage.velocity_range && (
        <section>
          <header class="spread">
            <h3>Velocity</h3>
            <small>
              <span style={{ color: COMMANDED }}>commanded</span> ·{" "}
              <span style={{ color: ACTUAL }}>actual</span>
            </small>
          </header>
          {stage.velocity_range.map((range, axis) => (
            <Speed key={AXES[axis]} history={link.history} axis={axis} range={range} />
          ))}
        </section>
      )}
      {stage.feet.length > 0 && (
        <section>
          <h3>Foot contacts</h3>
          <Gait feet={stage.feet} history={link.history.slice(-GAIT_FRAMES)} />
        </section>
      )}
      <section>
        <header class="spread">
          <h3>Torques</h3>
          <small>against each limit</small>
        </header>
        <div class="torques">
          {Object.entries(stage.effort_limits).map(([joint, limit], index) => (
            <div key={joint} title={`${joint}: ${frame?.torques[index]} of ${limit} N m`}>
              <small>{joint.replace(/_joint$/, "").replaceAll("_", " ")}</small>
              <Meter share={(frame?.torques[index] ?? 0) / limit} />
            </div>
          ))}
        </div>
      </section>
    </>
  );
}

function Speed({ history, axis, range }: { history: Frame[]; axis: number; range: number[] }) {
  const [label, unit] = AXES[axis] ?? [];
  const [lowest = 0, highest = 0] = range;
  const commanded = history.map((frame) => frame.command[axis] ?? 0);
  const actual = history.map((frame) => frame.velocity[axis] ?? 0);
  const recent = actual.slice(-STRIDE);
  const mean = recent.reduce((sum, speed) => sum + speed / recent.length, 0);
  return (
    <figure class="speed" aria-label={label}>
      <figcaption class="spread">
        <small>
          {label}, {unit}
        </small>
        <output aria-label={`${label} commanded`} aria-live="off" style={{ color: COMMANDED }}>
          {signed(commanded.at(-1) ?? 0)}
        </output>
        <output aria-label={`${label} actual`} aria-live="off" style={{ color: ACTUAL }}>
          {signed(mean)}
        </output>
      </figcaption>
      <Plot
        data={[history.map((frame) => frame.frame), actual, commanded]}
        options={{
          scales: { x: { time: false }, y: { range: [lowest - 0.15, highest + 0.15] } },
          axes: [{ show: false }, { show: false }],
          cursor: { show: false },
          series: [
            {},
            { stroke: ACTUAL, fill: `${ACTUAL}22`, points: { show: false } },
            { stroke: COMMANDED, width: 1.5, points: { show: false } },
          ],
        }}
      />
    </figure>
  );
}

/** A bar for each foot while it is down. Time runs to the right. */
function Gait({ feet, history }: { feet: string[]; history: Frame[] }) {
  const start = GAIT_FRAMES - history.length;
  const stances = (foot: number) =>
    history.map((frame, at) => (frame.contacts[foot] ? `M${start + at} 0h1v1h-1z` : "")).join("");
  return (
    <div class="gait">
      {feet.flatMap((name, foot) => [
        <small key={name}>{name.replace(/_foot$/, "")}</small>,
        <svg key={`${name} bars`} viewBox={`0 0 ${GAIT_FRAMES} 1`} preserveAspectRatio="none">
          <title>{name}</title>
          <path d={stances(foot)} />
        </svg>,
      ])}
    </div>
  );
}
