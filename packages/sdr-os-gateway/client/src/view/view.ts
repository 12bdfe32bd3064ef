import type { Handle } from "./marker";
import { Orbit } from "./orbit";
import type { Order, Painting } from "./painter";
import type { Scenery } from "./robot";
import { Sharpness } from "./sharpness";

/** A picture that takes longer than this, ms, is marked as out of date. */
const OVERDUE = 1000;

export type Extras = {
  ghost?: () => number[] | null | undefined;
  /** An arm's. `onHandle` is told where each picture has it. */
  goal?: () => number[];
  onHandle?: (handle?: Handle) => void;
};

/**
 * Draws the latest frame for as long as the canvas is shown, and gives the way to end that.
 * A worker does the drawing, so that a slow GPU cannot hold up the driver's heartbeat.
 */
export function show(
  canvas: HTMLCanvasElement,
  stage: Scenery,
  latest: () => number[] | undefined,
  onFailure: () => void,
  { ghost, goal, onHandle }: Extras,
) {
  const painter = new Worker(new URL("./painter.ts", import.meta.url), { type: "module" });
  const order = (what: Order) => painter.postMessage(what);
  const orbit = new Orbit(canvas, stage);
  const sharpness = new Sharpness();
  let idle = true;
  let orderedAt = -Infinity;
  let request = requestAnimationFrame(draw);

  function draw(now: number) {
    request = requestAnimationFrame(draw);
    const poses = latest();
    if (!idle && now - orderedAt > OVERDUE) canvas.ariaBusy = "true";
    if (!poses || !idle) return;
    idle = false;
    orderedAt = now;
    sharpness.count(now);
    const ratio = Math.min(devicePixelRatio, 2) * sharpness.share;
    const width = Math.ceil(canvas.clientWidth * ratio);
    const height = Math.ceil(canvas.clientHeight * ratio);
    order({ poses, ghost: ghost?.(), goal: goal?.(), now, width, height, outlook: orbit.outlook });
  }

  function fail() {
    cancelAnimationFrame(request);
    onFailure();
  }

  painter.onmessage = ({ data }: MessageEvent<Painting | null>) => {
    if (!data) return fail();
    canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(data.bitmap);
    onHandle?.(data.handle);
    canvas.ariaBusy = "false";
    idle = true;
  };
  painter.onerror = fail;
  canvas.ariaBusy = "true";
  order({ stage });
  return () => {
    cancelAnimationFrame(request);
    painter.terminate();
  };
}
