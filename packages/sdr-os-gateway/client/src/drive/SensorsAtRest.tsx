import { Notice } from "../parts/Notice";

/** Warns that the policy lacks part of what it was trained to sense. */
export function SensorsAtRest({ names }: { names: string[] }) {
  if (names.length === 0) return null;
  const cause = `This policy's own sensors are held at rest: ${names.join(", ")}.`;
  const fix = "The console never runs a task's code, so the robot may do worse than in its test.";
  return <Notice tone="warn" problem={{ cause, fix }} />;
}
