import * as THREE from "three";
import { RoundedBoxGeometry } from "three/addons/geometries/RoundedBoxGeometry.js";
import { toCreasedNormals } from "three/addons/utils/BufferGeometryUtils.js";
import type { Schema } from "../gateway/api";
import { unpack } from "./buffers";

export type Scenery = Pick<
  Schema["Stage"],
  "robot" | "base" | "arm" | "shapes" | "meshes" | "ground"
>;
type Shape = Schema["Shape"];

const CREASE = Math.PI / 5;

/** One group for each body, posed from frames. */
export class Robot extends THREE.Group {
  readonly #bodies = new Map<number, THREE.Group>();

  constructor(stage: Scenery) {
    super();
    const meshes = new Map(Object.entries(stage.meshes).map(([id, m]) => [Number(id), toMesh(m)]));
    for (const shape of stage.shapes) {
      const geometry = shape.mesh === null ? toPrimitive(shape) : meshes.get(shape.mesh);
      if (geometry) this.body(shape.body).add(dress(shape, geometry));
    }
  }

  body(index: number): THREE.Group {
    const body = this.#bodies.get(index) ?? new THREE.Group();
    if (!body.parent) this.add(body);
    this.#bodies.set(index, body);
    return body;
  }

  /** Moves the share `blend` of the way, which hides the beat between frames and the display. */
  pose(poses: number[], blend: number) {
    for (const [index, body] of this.#bodies) {
      body.position.lerp(new THREE.Vector3().fromArray(poses, 7 * index), blend);
      body.quaternion.slerp(fromWxyz(poses.slice(7 * index + 3, 7 * index + 7)), blend);
    }
  }
}

function fromWxyz([w, x, y, z]: number[]): THREE.Quaternion {
  return new THREE.Quaternion(x, y, z, w).normalize();
}

function dress(shape: Shape, geometry: THREE.BufferGeometry): THREE.Mesh {
  const [red = 0, green = 0, blue = 0, opacity = 1] = shape.rgba;
  const color = new THREE.Color().setRGB(red, green, blue, THREE.SRGBColorSpace);
  const look = { color, opacity, transparent: opacity < 1, roughness: 0.45, metalness: 0.1 };
  const mesh = new THREE.Mesh(geometry, new THREE.MeshStandardMaterial(look));
  mesh.position.fromArray(shape.position);
  mesh.quaternion.copy(fromWxyz(shape.quaternion));
  mesh.visible = opacity > 0;
  mesh.castShadow = true;
  return mesh;
}

function toMesh({ vertices, faces }: Schema["Mesh"]): THREE.BufferGeometry {
  const geometry = new THREE.BufferGeometry()
    .setAttribute("position", new THREE.BufferAttribute(new Float32Array(unpack(vertices)), 3))
    .setIndex(new THREE.BufferAttribute(new Uint32Array(unpack(faces)), 1));
  // In millimetres, since creasing takes points within a hundredth of a unit for one.
  return toCreasedNormals(geometry.scale(1e3, 1e3, 1e3), CREASE).scale(1e-3, 1e-3, 1e-3);
}

/** MuJoCo's round shapes lie along z, and those of three.js along y. */
function toPrimitive({ kind, size: [a = 0, b = 0, c = 0] }: Shape) {
  switch (kind) {
    case "sphere":
      return new THREE.SphereGeometry(a, 20, 14);
    case "ellipsoid":
      return new THREE.SphereGeometry(1, 20, 14).scale(a, b, c);
    case "capsule":
      return new THREE.CapsuleGeometry(a, 2 * b, 6, 18).rotateX(Math.PI / 2);
    case "cylinder":
      return new THREE.CylinderGeometry(a, a, 2 * b, 28).rotateX(Math.PI / 2);
    case "box":
      return new RoundedBoxGeometry(2 * a, 2 * b, 2 * c, 2, 0.3 * Math.min(a, b, c));
  }
}
