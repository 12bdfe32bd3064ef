import { NOTHING, sentence } from "../format";
import type { Schema } from "../gateway/api";
import { Facts } from "../parts/Facts";
import type { Arming } from "./arming";

/** °C. The runtime's guard trips at 85. */
const HOT = 70;
const LOW_BATTERY = 0.2;

const degrees = (angle: number) => `${Math.round((angle * 180) / Math.PI) || 0}°`;
const percent = (share: number | null) =>
  share === null ? NOTHING : `${Math.round(100 * share)}%`;

export function RuntimeBadge({ real }: { real: boolean }) {
  return real ? (
    <span class="badge real">Real robot</span>
  ) : (
    <span class="badge warn">Rehearsal</span>
  );
}

/** What must be in sight on the smallest screen. */
export function Vitals({ of, skill }: { of: Schema["RuntimeState"]; skill?: string | null }) {
  const heats = Object.values(of.temperatures);
  const hottest = Math.max(...heats);
  return (
    <small class="vitals">
      <b>{skill ? `Policy: ${skill}` : sentence(of.state)}</b>
      {of.battery !== null && (
        <span class={of.battery < LOW_BATTERY ? "alarm" : ""}>Battery {percent(of.battery)}</span>
      )}
      {heats.length > 0 && (
        <span class={hottest >= HOT ? "alarm" : ""}>{Math.round(hottest)} °C</span>
      )}
    </small>
  );
}

export function Readings({ of }: { of: Schema["RuntimeState"] }) {
  const [roll, pitch] = of.tilt?.map(degrees) ?? [];
  return (
    <>
      <Facts
        tiles
        facts={[
          ["State", sentence(of.state)],
          ["Battery", percent(of.battery)],
          ["Driven by", of.source ?? NOTHING],
          ["Roll", roll],
          ["Pitch", pitch],
        ]}
      />
      <section>
        <header class="spread">
          <h3>Motors</h3>
          <small>as measured</small>
        </header>
        <table class="motors">
          <tbody>
            {Object.entries(of.joint_pos).map(([joint, angle]) => {
              const heat = of.temperatures[joint];
              return (
                <tr key={joint}>
                  <td>{joint.replace(/_joint$/, "").replaceAll("_", " ")}</td>
                  <td>{degrees(angle)}</td>
                  <td class={heat && heat >= HOT ? "alarm" : ""}>
                    {heat === undefined ? NOTHING : `${Math.round(heat)} °C`}
                  </td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </section>
    </>
  );
}

export function ArmButton({ arming }: { arming: Arming }) {
  const release = () => {
    arming.touched = false;
  };
  return (
    <button
      type="button"
      class="arm"
      data-press
      style={{ "--progress": `${100 * arming.progress.value}%` }}
      onPointerDown={({ button }) => {
        arming.touched = button === 0;
      }}
      onPointerUp={release}
      onPointerLeave={release}
      onPointerCancel={release}
      onBlur={release}
    >
      Hold to arm
    </button>
  );
}
