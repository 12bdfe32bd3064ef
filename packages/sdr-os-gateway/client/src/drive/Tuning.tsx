import type { Signal } from "@preact/signals";
import { figure, words } from "../format";
import type { Schema } from "../gateway/api";
import { Preference } from "../input/preferences";
import { along } from "../input/shaping";
import { Slider } from "../parts/Slider";
import { GoalSliders } from "./GoalControls";
import type { Goal } from "./goal";
import type { Link } from "./link";
import { sliders as further, ofKind } from "./skills";

export type Inputs = Record<string, number[]>;
type Props = {
  link: Link;
  stage: Schema["Stage"];
  inputs: Signal<Inputs>;
  jumpHeight: Signal<number | undefined>;
  /** In place of the speed that is remembered. */
  speed?: Signal<number>;
  goal?: Goal;
};

/** The speed, a jump's height, and a slider for each element of the policy's further inputs. */
export function Tuning({ link, stage, inputs, jumpHeight, speed, goal }: Props) {
  const heights = ofKind(stage, "jump")[0]?.jump_heights;
  const sliders = Object.entries(further(stage)).flatMap(([name, { ranges, rest }]) => {
    const obeyed = link.shown.value?.inputs[name] ?? rest;
    const values = link.driving ? (inputs.value[name] ?? rest) : obeyed;
    return ranges.map((range, index) => {
      const [lowest, highest] = range;
      const label = words(ranges.length > 1 ? `${name} ${index + 1}` : name);
      const value = values[index] ?? 0;
      const change = (share: number) => {
        inputs.value = { ...inputs.value, [name]: values.with(index, along(range, share)) };
      };
      // In shares of its range, so that the steps reach both ends, whatever they are.
      return (
        <Slider
          key={label}
          label={label}
          range={[0, 1]}
          value={(value - lowest) / (highest - lowest) || 0}
          text={figure(value)}
          disabled={!link.driving}
          onChange={change}
        >
          <small class="spread">
            {figure(lowest)} <span>now {figure(obeyed[index])}</span> {figure(highest)}
          </small>
        </Slider>
      );
    });
  });
  return (
    <section>
      {(stage.velocity_range || goal) && <Preference name="speed" own={speed} />}
      {goal && (
        <GoalSliders goal={goal} disabled={!link.driving || Boolean(link.shown.value?.stop)} />
      )}
      {heights && <JumpHeight range={heights} height={jumpHeight} />}
      {sliders}
      {sliders.length > 0 && (
        <small>
          {link.driving
            ? "Applied only while a control is held. The H key holds without moving."
            : "Only the driver can move the sliders."}
        </small>
      )}
    </section>
  );
}

function JumpHeight({ range, height }: { range: [number, number]; height: Props["jumpHeight"] }) {
  const [lowest, highest] = range;
  const metres = height.value ?? along(range, 0.5);
  const change = (share: number) => {
    height.value = along(range, share);
  };
  return (
    <Slider
      label="Height of a jump"
      range={[0, 1]}
      value={(metres - lowest) / (highest - lowest) || 0}
      text={`${Math.round(100 * metres)} cm`}
      onChange={change}
    />
  );
}
