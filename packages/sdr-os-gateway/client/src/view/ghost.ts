import * as THREE from "three";
import { Robot, type Scenery } from "./robot";

const LOOK = { color: "#33d9ff", emissive: "#0d5f75", opacity: 0.3, transparent: true };

/** The robot once more, translucent, in the pose of the clip that it follows. */
export class Ghost extends Robot {
  constructor(stage: Scenery) {
    super(stage);
    // Where it lies right on the robot, the two must not flicker.
    const behind = { depthWrite: false, polygonOffset: true, polygonOffsetFactor: 1 };
    const material = new THREE.MeshLambertMaterial({ ...LOOK, ...behind });
    this.visible = false;
    this.traverse((part) => {
      if (part instanceof THREE.Mesh) Object.assign(part, { material, castShadow: false });
    });
  }

  /** Without poses it is hidden. */
  follow(poses: number[] | null | undefined, blend: number) {
    if (poses) this.pose(poses, this.visible ? blend : 1);
    this.visible = Boolean(poses);
  }
}
