import { useEffect, useRef, useState } from "preact/hooks";
import type { Scenery } from "./robot";
import { type Extras, show } from "./view";

type Props = Extras & {
  scenery: Scenery;
  poses: () => number[] | undefined;
  measured?: boolean;
};

/** A robot in 3D, or the reason why it cannot be drawn. */
export function Viewport({ scenery, poses, measured, ...extras }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [failed, setFailed] = useState(false);
  useEffect(
    () => show(canvas.current as HTMLCanvasElement, scenery, poses, () => setFailed(true), extras),
    [],
  );
  return failed ? (
    <p class="undrawn" role="note">
      The 3D view needs WebGL 2, which this browser does not offer. Everything else works.
    </p>
  ) : (
    <canvas
      ref={canvas}
      aria-label={`${scenery.robot} ${measured ? "as measured" : "in simulation"}`}
    />
  );
}
