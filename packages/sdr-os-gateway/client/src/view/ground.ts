import * as THREE from "three";
import type { Schema } from "../gateway/api";
import { unpack } from "./buffers";

/** The side of the level plane that is drawn, m. It moves along with the robot. */
const PLANE = 120;
const TILE_PIXELS = 256;

/** The ground, ruled in metres so that speed can be seen. */
export class Ground extends THREE.Mesh {
  readonly #endless: boolean;

  constructor(terrain: Schema["Ground"] | null) {
    const relief = terrain?.boxes ? null : terrain;
    const geometry = relief ? toRelief(relief) : new THREE.PlaneGeometry(PLANE, PLANE, 24, 24);
    // The texture's coordinates are the world's, in metres.
    geometry.setAttribute("uv", geometry.getAttribute("position"));
    super(geometry, new THREE.MeshLambertMaterial({ map: tile(), flatShading: true }));
    this.receiveShadow = true;
    this.#endless = !relief;
    const heights = terrain?.boxes ? new Float32Array(unpack(terrain.heights)) : [0];
    this.position.z = Math.min(...new Set(heights));
  }

  follow({ x, y }: THREE.Vector3) {
    if (this.#endless) this.position.set(Math.round(x), Math.round(y), this.position.z);
  }
}

/** What stands on ground with vertical faces. Edges are drawn, or steps could not be told apart. */
export function toBoxes(terrain: Schema["Ground"] | null, wooden: boolean): THREE.Group {
  const faces = new THREE.MeshLambertMaterial({ color: wooden ? "#6f5c49" : "#4a5b7a" });
  const edges = new THREE.LineBasicMaterial({ color: wooden ? "#a58c70" : "#8ba0c4" });
  const group = new THREE.Group();
  for (const [x = 0, y = 0, z = 0, ...halves] of terrain?.boxes ?? []) {
    const geometry = new THREE.BoxGeometry(...halves.map((half) => 2 * half)).translate(x, y, z);
    const box = Object.assign(new THREE.Mesh(geometry, faces), { receiveShadow: true });
    group.add(box, new THREE.LineSegments(new THREE.EdgesGeometry(geometry), edges));
  }
  return group;
}

function toRelief({ points: [across, along], cell, heights }: Schema["Ground"]) {
  const [width, depth] = [across - 1, along - 1];
  const geometry = new THREE.PlaneGeometry(width * cell, depth * cell, width, depth);
  const position = geometry.getAttribute("position");
  // A plane's vertices run along x, from the highest y down.
  new Float32Array(unpack(heights)).forEach((height, index) => {
    const [x, y] = [Math.floor(index / along), index % along];
    position.setZ((depth - y) * across + x, height);
  });
  return geometry;
}

function tile(): THREE.Texture {
  const canvas = new OffscreenCanvas(TILE_PIXELS, TILE_PIXELS);
  const pen = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  const rule = (colour: string, at: number, width: number) => {
    pen.fillStyle = colour;
    pen.fillRect(at, 0, width, TILE_PIXELS);
    pen.fillRect(0, at, TILE_PIXELS, width);
  };
  rule("#36435a", 0, TILE_PIXELS);
  for (const quarter of [1, 2, 3]) rule("#3e4d66", (quarter * TILE_PIXELS) / 4, 1);
  rule("#536787", 0, 2);
  const texture = new THREE.CanvasTexture(canvas);
  texture.wrapS = texture.wrapT = THREE.RepeatWrapping;
  texture.colorSpace = THREE.SRGBColorSpace;
  texture.anisotropy = 4;
  return texture;
}
