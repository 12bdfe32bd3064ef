// The way from passive to a running policy, for a robot that sdr-os-deploy runs.
import type { Schema } from "../gateway/api";
import type { Frame } from "./link";
import { ofKind } from "./skills";

/** A guard must be reset first. Only a robot that can get up is armed as it lies. */
export function isGuarded(frame: Frame, stage: Schema["Stage"]): boolean {
  const guard = frame.runtime?.guard;
  return Boolean(guard) && !(guard === "tilt" && frame.fallen && ofKind(stage, "get-up")[0]);
}

export function isArmable(frame: Frame | undefined, stage: Schema["Stage"]): boolean {
  return Boolean(frame?.runtime && frame.stop && !isGuarded(frame, stage));
}

export function nextStep(frame: Frame | undefined): "stand" | "run" | undefined {
  const runtime = frame?.runtime;
  if (!runtime || frame.fallen || runtime.state === "policy") return undefined;
  if (runtime.state !== "stand") return "stand";
  return runtime.standing ? "run" : undefined;
}
