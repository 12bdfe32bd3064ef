// The worker that draws. It is given the stage, and then answers each order with a bitmap,
// or with null if it cannot draw.
import { WebGLRenderer } from "three";
import type { Handle } from "./marker";
import type { Outlook } from "./orbit";
import type { Scenery } from "./robot";
import { World } from "./world";

type Picture = {
  poses: number[];
  ghost?: number[] | null;
  goal?: number[];
  now: number;
  width: number;
  height: number;
  outlook: Outlook;
};
export type Order = { stage: Scenery } | Picture;
export type Painting = { bitmap: ImageBitmap; handle?: Handle };

function painterFor(stage: Scenery) {
  const canvas = new OffscreenCanvas(1, 1);
  const renderer = new WebGLRenderer({ canvas, antialias: true });
  renderer.shadowMap.enabled = true;
  let world: World | undefined;
  let drawnAt = -Infinity;
  return async ({ poses, ghost, goal, now, width, height, outlook }: Picture) => {
    world ??= new World(stage, poses);
    world.update(poses, outlook, (now - drawnAt) / 1000);
    world.showGhost(ghost, (now - drawnAt) / 1000);
    const marker = goal && world.showGoal(goal);
    drawnAt = now;
    if (canvas.width !== width || canvas.height !== height) renderer.setSize(width, height, false);
    world.camera.fit(width, height);
    renderer.render(world, world.camera);
    await finished(renderer.getContext() as WebGL2RenderingContext);
    return { bitmap: canvas.transferToImageBitmap(), handle: marker?.handle(world.camera) };
  };
}

/** A bitmap that is handed over before the GPU is done would make the page wait for it. */
async function finished(gl: WebGL2RenderingContext) {
  const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
  gl.flush();
  while (fence && gl.getSyncParameter(fence, gl.SYNC_STATUS) === gl.UNSIGNALED) {
    await new Promise((again) => setTimeout(again, 2));
  }
  gl.deleteSync(fence);
}

let paint: (picture: Picture) => Promise<Painting>;

addEventListener("message", async ({ data }: MessageEvent<Order>) => {
  try {
    if ("stage" in data) {
      paint = painterFor(data.stage);
    } else {
      const painting = await paint(data);
      postMessage(painting, { transfer: [painting.bitmap] });
    }
  } catch {
    postMessage(null);
  }
});
