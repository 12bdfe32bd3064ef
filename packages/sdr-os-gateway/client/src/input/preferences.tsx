import type { Signal } from "@preact/signals";
import { Slider } from "../parts/Slider";
import { stored } from "../stored";

const LIMITS = { deadZone: [0, 0.5], speed: [0.1, 1] } as const;
const LABELS = { deadZone: "Dead zone", speed: "Speed" };

export const [preferences, prefer] = stored<{ deadZone: number; speed: number }>(
  "controls",
  (found) => ({
    deadZone: within(found.deadZone, LIMITS.deadZone) ?? 0.12,
    speed: within(found.speed, LIMITS.speed) ?? 0.7,
  }),
  { shared: true },
);

function within(value: unknown, [lowest, highest]: readonly [number, number]) {
  return typeof value === "number" && value >= lowest && value <= highest ? value : undefined;
}

/** Given `own`, the slider sets that, and nothing is remembered. */
export function Preference({ name, own }: { name: keyof typeof LIMITS; own?: Signal<number> }) {
  const change = (value: number) => {
    if (own) own.value = value;
    else prefer({ [name]: value });
  };
  const value = own?.value ?? preferences.value[name];
  return <Slider label={LABELS[name]} range={LIMITS[name]} value={value} onChange={change} />;
}
