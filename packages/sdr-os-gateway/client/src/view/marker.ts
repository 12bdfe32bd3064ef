import * as THREE from "three";

/** Where the marker is in the picture, in shares of its sides, and how far a whole side is. */
export type Handle = { x: number; y: number; right: number[]; down: number[] };

/** An arm's goal: a ball that shows through the robot, on a line down to the table. */
export class Marker extends THREE.Group {
  readonly #line: THREE.Mesh;
  readonly #foot: THREE.Mesh;

  /** `size` is the robot's, m. */
  constructor(size: number) {
    super();
    const look = { color: "#26d966", transparent: true, opacity: 0.85 };
    const paint = new THREE.MeshBasicMaterial(look);
    const onTop = new THREE.MeshBasicMaterial({ ...look, depthTest: false });
    const line = new THREE.CylinderGeometry(0.001 * size, 0.001 * size, 1, 6);
    this.#line = new THREE.Mesh(line.rotateX(Math.PI / 2).translate(0, 0, -0.5), paint);
    this.#foot = new THREE.Mesh(new THREE.RingGeometry(0.008 * size, 0.013 * size, 24), paint);
    const ball = new THREE.Mesh(new THREE.SphereGeometry(0.009 * size, 16, 12), onTop);
    this.add(ball, this.#line, this.#foot);
  }

  place(point: number[]) {
    this.position.fromArray(point);
    this.#line.scale.z = Math.max(this.position.z, 1e-4);
    this.#foot.position.z = 0.001 - this.position.z;
  }

  /** Undefined while it is out of the picture. */
  handle(camera: THREE.Camera): Handle | undefined {
    const seen = this.position.clone().project(camera);
    if (Math.max(...seen.toArray().map(Math.abs)) > 1) return undefined;
    const along = (x: number, y: number) =>
      new THREE.Vector3(x, y, 0).add(seen).unproject(camera).sub(this.position).toArray();
    return { x: (1 + seen.x) / 2, y: (1 - seen.y) / 2, right: along(2, 0), down: along(0, -2) };
  }
}
