import * as THREE from "three";
import { Robot, type Scenery } from "./robot";

const LOOK = { color: "#33d9ff", emissive: "#0d5f75", opacity: 0.4, transparent: true };
/** m */
const HALO = 0.01;

/** The robot once more, translucent, in the pose of the clip that it follows. */
export class Ghost extends Robot {
  constructor(stage: Scenery) {
    super(stage);
    // Only its far side, a little swollen: where it lies right on the robot, that leaves a halo.
    const behind = { depthWrite: false, side: THREE.BackSide };
    const material = new THREE.MeshLambertMaterial({ ...LOOK, ...behind });
    this.visible = false;
    this.traverse((part) => {
      if (!(part instanceof THREE.Mesh)) return;
      Object.assign(part, { material, castShadow: false });
      part.geometry.computeBoundingBox();
      const size = part.geometry.boundingBox.getSize(new THREE.Vector3());
      part.scale
        .copy(size)
        .addScalar(2 * HALO)
        .divide(size.addScalar(1e-3));
    });
  }

  /** Without poses it is hidden. */
  follow(poses: number[] | null | undefined, blend: number) {
    if (poses) this.pose(poses, this.visible ? blend : 1);
    this.visible = Boolean(poses);
  }
}
