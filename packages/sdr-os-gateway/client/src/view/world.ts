import * as THREE from "three";
import { Chase, ease, UP } from "./camera";
import { Ghost } from "./ghost";
import { Ground, toBoxes } from "./ground";
import { Marker } from "./marker";
import type { Outlook } from "./orbit";
import { Robot, type Scenery } from "./robot";

const SKY = "#151b26";
const POSE_LAG = 0.01;
const SUNWARD = new THREE.Vector3(1.6, -1.2, 3.4);

/** The robot on its ground, lit, and the camera that follows it. */
export class World extends THREE.Scene {
  readonly camera: Chase;
  readonly #robot: Robot;
  readonly #stage: Scenery;
  #ghost?: Ghost;
  #marker?: Marker;
  readonly #ground: Ground;
  readonly #sun = new THREE.DirectionalLight("#fff4e6", 2.6);
  readonly #followed: THREE.Object3D;
  readonly #offset: THREE.Vector3;
  readonly #size: number;

  constructor(stage: Scenery, poses: number[]) {
    super();
    this.#stage = stage;
    this.#robot = new Robot(stage);
    this.#robot.pose(poses, 1);
    this.#ground = new Ground(stage.ground);
    this.#followed = this.#robot.body(stage.base ?? 0);
    const bounds = new THREE.Box3().setFromObject(this.#robot);
    const middle = bounds.getCenter(new THREE.Vector3()).sub(this.#followed.position);
    // What is fixed to the world is seen whole, with its surroundings.
    const margin = stage.base === null ? 2 : 1;
    this.#offset = UP.clone().multiplyScalar(middle.z / Math.sqrt(margin));
    // An arm's table is about as wide as all that the arm can reach.
    const table = stage.arm ? stage.ground?.cell : undefined;
    this.#size = table ?? margin * bounds.getSize(new THREE.Vector3()).length();
    if (table) this.#offset.set(0.08 * table, 0, 0.16 * table);
    this.camera = new Chase(this.#size);
    this.#light();
    this.add(this.#robot, this.#ground, toBoxes(stage.ground, stage.arm));
  }

  update(poses: number[], outlook: Outlook, seconds: number) {
    this.#robot.pose(poses, ease(seconds, POSE_LAG));
    const { position, quaternion } = this.#followed;
    this.camera.follow(position.clone().add(this.#offset), quaternion, outlook, seconds);
    this.#ground.follow(position);
    this.#sun.position.copy(position).addScaledVector(SUNWARD, this.#size);
  }

  showGhost(poses: number[] | null | undefined, seconds: number) {
    if (poses && !this.#ghost) {
      this.#ghost = new Ghost(this.#stage);
      this.add(this.#ghost);
    }
    this.#ghost?.follow(poses, ease(seconds, POSE_LAG));
  }

  showGoal(point: number[]): Marker {
    this.#marker ??= new Marker(this.#size);
    this.#marker.place(point);
    this.add(this.#marker);
    return this.#marker;
  }

  #light() {
    const size = this.#size;
    const sky = new THREE.HemisphereLight("#cfe0ff", "#2a3140", 1.3);
    sky.position.copy(UP);
    this.background = new THREE.Color(SKY);
    this.fog = new THREE.Fog(SKY, 3 * size, 16 * size);
    this.#sun.target = this.#followed;
    this.#sun.castShadow = true;
    this.#sun.shadow.mapSize.setScalar(1024);
    this.#sun.shadow.radius = 3;
    const reach = { left: -size, right: size, bottom: -size, top: size, near: size, far: 8 * size };
    Object.assign(this.#sun.shadow.camera, reach);
    this.add(sky, this.#sun);
  }
}
