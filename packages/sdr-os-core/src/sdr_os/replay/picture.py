"""Shading: the ground with its grid and the robot's shadow, and the robot in front of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from sdr_os.api import Terrain
from sdr_os.replay import relief
from sdr_os.replay.camera import FOCAL_LENGTH, Camera
from sdr_os.replay.clips import Floats
from sdr_os.replay.figure import Motion, Surface
from sdr_os.replay.ghost import COLOUR, OPACITY
from sdr_os.replay.look import GROUND, HAZE, brightness, sun_axes, tile_size
from sdr_os.replay.raster import Raster, rasterise
from sdr_os.replay.tabletop import WOOD, Table

CLEAR, SIGHT = 0.9, 4.5
"""The depths at which the haze begins and hides all, in distances from the camera to the robot."""
SHADOW_PIXELS = 256
FINE = 2
"""Edges are drawn at this many times the picture's size, and then averaged."""

Singles = NDArray[np.float32]


class Painter:
    """Draws the steps of one trial. Threads may share it."""

    def __init__(
        self,
        surfaces: list[Surface],
        motion: Motion,
        camera: Camera,
        terrain: Terrain | None,
        size: tuple[int, int],
        ghost: Motion | None = None,
    ) -> None:
        self._ghost = ghost
        self._surfaces, self._motion, self._camera, self._size = surfaces, motion, camera, size
        self._colours = np.concatenate(
            [np.empty((0, 3), np.float32), *(x.colours for x in surfaces)]
        )
        self._colours = np.ascontiguousarray(self._colours.T)
        self._sun = sun_axes(camera).astype(np.float32)
        self._fine = FINE * size[0], FINE * size[1]
        self._lens = camera.lens(*self._fine)
        column, row = np.meshgrid(np.arange(size[0]) + 0.5, np.arange(size[1]) + 0.5)
        rays = np.tensordot(np.linalg.inv(camera.lens(*size)), [column, row, 1 + 0 * row], 1)
        self._rays = rays.astype(np.float32)
        """(3, rows, columns), each reaching a depth of 1."""
        self._floor = float(terrain.heights.min()) if terrain else 0.0
        self._is_table = isinstance(terrain, Table)
        self._relief = None if terrain is None else self._triangles(terrain)

    def __call__(self, step: int) -> Image.Image:
        eye = self._camera.eyes[step]
        corners, normals = self._posed(self._motion, step, eye)
        shadow = _Shadow(corners, self._sun)
        depth, light = self._terrain(eye)
        picture = self._ground(eye, depth, light, shadow)
        self._add_robot(picture, corners, normals, depth, shadow)
        if self._ghost:
            self._add_robot(picture, *self._posed(self._ghost, step, eye), depth, None)
        return picture

    def _posed(self, motion: Motion, step: int, eye: Floats) -> tuple[Singles, Singles]:
        """The corners from the eye, and their normals."""
        rotations = motion.rotations[step].astype(np.float32)
        positions = (motion.positions[step] - eye).astype(np.float32)
        corners, normals = [np.empty((0, 3), np.float32)], [np.empty((0, 3), np.float32)]
        for each in self._surfaces:
            corners.append(
                each.corners.reshape(-1, 3) @ rotations[each.body].T + positions[each.body]
            )
            normals.append(each.normals.reshape(-1, 3) @ rotations[each.body].T)
        return np.concatenate(corners).reshape(-1, 3, 3), np.concatenate(normals).reshape(-1, 3, 3)

    def _triangles(self, terrain: Terrain) -> tuple[Floats, Singles]:
        """Those of the ground that come into sight, and how bright each is."""
        camera = self._camera
        rays = self._rays[:2, [0, 0, -1, -1], [0, -1, 0, -1]].T * SIGHT * camera.distance
        seen = camera.eyes[:, None, :2] + np.r_[rays, [[0, 0]]]
        quads = relief.faces(terrain, seen.min(axis=(0, 1)), seen.max(axis=(0, 1)))
        light = brightness(quads, camera)
        return np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]]), np.tile(light, 2)

    def _terrain(self, eye: Floats) -> tuple[Singles, Singles | float]:
        """The ground's depth and brightness. Beyond a terrain, it is level at the lowest height."""
        farthest = np.float32(1 / (SIGHT * self._camera.distance))
        nearness = np.maximum(
            self._rays[2] * np.float32(1 / min(self._floor - eye[2], -1e-3)), farthest
        )
        if self._relief is None:
            return 1 / nearness, 1.0
        triangles, light = self._relief
        raster = rasterise(_through(self._lens, triangles - eye), *self._fine)
        lit = np.r_[light[raster.faces], np.float32(1)]
        light = lit[np.where(raster.pixels > 0, raster.slots, -1)]
        return 1 / np.maximum(_averaged(raster.nearness), nearness), _averaged(light)

    def _ground(
        self, eye: Floats, depth: Singles, light: Singles | float, shadow: "_Shadow"
    ) -> Image.Image:
        distance, points = self._camera.distance, self._rays * depth
        tile = tile_size(distance)
        # How much of a tile a pixel covers: more where the ground is seen at a slant.
        blur = depth * np.float32(1 / (FOCAL_LENGTH * self._size[1] * tile))
        lines, checks = [], []
        for axis in (0, 1):
            slant = np.abs(self._rays[axis]) / np.maximum(-self._rays[2], 0.02)
            width = blur * (1 + slant)
            place = points[axis] * np.float32(0.5 / tile) + np.float32(
                eye[axis] / tile / 2 % 1 + 0.25
            )
            wave = 2 * np.abs(place - np.rint(place)) - 0.5
            checks.append(np.clip(wave / width, -0.5, 0.5))
            lines.append(np.maximum(1 - np.abs(wave) / (width + 0.008), 0) / (1 + 40 * width))
        light = light * (1 + 0.14 * checks[0] * checks[1] + 0.3 * np.maximum(*lines))
        light *= 1 - 0.42 * shadow.on_ground(points)
        clear = np.clip((SIGHT - depth / np.float32(distance)) / (SIGHT - CLEAR), 0, 1) ** 2
        light *= clear
        colours: Any = GROUND
        if self._is_table:
            raised = np.clip(5 * (1 - (points[2] + np.float32(eye[2])) / self._floor), 0, 1)
            colours = [a + (b - a) * raised for a, b in zip(GROUND, WOOD, strict=True)]
        bands = (255 * (a * light + b * (1 - clear)) for a, b in zip(colours, HAZE, strict=True))
        return Image.merge("RGB", [Image.fromarray(x.clip(0, 255).astype(np.uint8)) for x in bands])

    def _add_robot(
        self,
        picture: Image.Image,
        corners: Singles,
        normals: Singles,
        ground: Singles,
        shadow: "_Shadow | None",
    ) -> None:
        """Only the box around the robot is drawn. Without a shadow, it is a ghost."""
        seen, box = _through(self._lens, corners), (0, 0, *self._size)
        if seen.size and seen[..., 2].min() > 0:
            x, y = (seen[..., axis] / seen[..., 2] / FINE for axis in (0, 1))
            edges = np.clip([x.min(), y.min(), x.max() + 1, y.max() + 1], 0, self._size * 2)
            box = tuple(map(int, edges))  # type: ignore[assignment]
        left, top, right, bottom = box
        if right <= left or bottom <= top:
            return
        seen[..., 0] -= FINE * left * seen[..., 2]
        seen[..., 1] -= FINE * top * seen[..., 2]
        raster = rasterise(seen, FINE * (right - left), FINE * (bottom - top))
        behind = ground[top:bottom, left:right].repeat(FINE, axis=0).repeat(FINE, axis=1)
        # Soft contacts let a foot sink in a little.
        rows, columns = np.nonzero(raster.nearness * behind > 0.99)
        layer = np.zeros((*behind.shape, 4), dtype=np.uint8)
        if shadow:
            layer[rows, columns] = self._shaded(raster, rows, columns, corners, normals, shadow)
        else:
            layer[rows, columns] = self._glow(normals[raster.faces])[raster.slots[rows, columns]]
        small = Image.frombuffer("RGBa", behind.shape[::-1], layer).reduce(FINE).convert("RGBA")
        picture.paste(small, (left, top), small)

    def _glow(self, normals: Singles) -> NDArray[np.uint8]:
        """(T, 4), premultiplied, for a ghost's triangles: clear face on, and dense at the rim."""
        rim = 1 - np.abs(normals.mean(axis=1) @ self._camera.axes[2])
        opacity = (OPACITY * (0.25 + 3 * rim**2)).clip(0, 1)
        return np.asarray(255 * np.outer(opacity, (*COLOUR, 1)), dtype=np.uint8)

    def _shaded(
        self,
        raster: Raster,
        rows: NDArray[np.intp],
        columns: NDArray[np.intp],
        corners: Singles,
        normals: Singles,
        shadow: "_Shadow",
    ) -> NDArray[np.uint8]:
        """(N, 4) for these pixels."""
        slots, sun, (_, _, forward) = raster.slots[rows, columns], self._sun[2], self._camera.axes
        halfway = (sun - forward) / np.linalg.norm(sun - forward)
        # What is wanted of a normal is its part along a few directions, and those mix linearly.
        directions = np.array([sun, halfway, -forward, (0, 0, 1)], dtype=np.float32)
        parts = _through(directions, normals[raster.faces])
        lifted = corners[raster.faces] + shadow.bias * normals[raster.faces]
        known = np.concatenate([parts, _through(self._sun, lifted), 1 + 0 * parts[..., :1]], axis=2)
        planes = (
            (raster.weights.transpose(0, 2, 1) @ known)
            .transpose(1, 2, 0)
            .astype(np.float32, order="C")
        )
        by_column, by_row, constant = (each.take(slots, axis=1) for each in planes)
        x, y = columns.astype(np.float32) + 0.5, rows.astype(np.float32) + 0.5
        mixed = by_column * x + by_row * y + constant
        mixed = mixed[:-1] / np.maximum(mixed[-1], 1e-6)
        sunward, glossy, facing, upward = mixed[:4].clip(-1, 1)
        lit = shadow.is_lit(mixed[4:])
        light = 0.46 + 0.14 * upward + 0.26 * facing + 0.42 * lit * np.maximum(sunward, 0)
        # The sheen at the rim is what shows the shape of a black robot.
        sheen = 0.22 * lit * np.maximum(glossy, 0.5) ** 24 + 0.1 * (1 - facing) ** 2 + 0.07 * light
        colours = (
            self._colours.take(raster.faces, axis=1).take(slots, axis=1) * (0.93 * light) + sheen
        )
        found = np.full((len(slots), 4), 255, dtype=np.uint8)
        found[:, :3] = 255 * colours.clip(0, 1).T
        return found


class _Shadow:
    """The robot as the sun sees it."""

    def __init__(self, corners: Singles, sun: Singles) -> None:
        seen = _through(sun, corners) if corners.size else np.zeros((1, 3, 3), dtype=np.float32)
        low, high = (np.array([end(seen[..., k]) for k in range(3)]) for end in (np.min, np.max))
        self._pixel = max(float((high - low)[:2].max()), 1e-3) / (SHADOW_PIXELS - 16)
        self._origin, self._sun, self.bias = low[:2] - 8 * self._pixel, sun, 2 * self._pixel
        # Any depth will do, since multiplying by it leaves each corner at its pixel.
        self._height = high[2] + 10 * SHADOW_PIXELS * self._pixel
        depth = self._height - seen[..., 2:]
        place = (seen[..., :2] - self._origin) / self._pixel
        raster = rasterise(np.dstack([place * depth, depth]), SHADOW_PIXELS, SHADOW_PIXELS)
        self._nearness = raster.nearness.ravel()
        outline = Image.fromarray((raster.pixels > 0).astype(np.uint8) * 255)
        blurred = outline.filter(ImageFilter.GaussianBlur(1.8))
        self._cover = np.asarray(blurred, dtype=np.float32).ravel() / 255

    def on_ground(self, points: Singles) -> Singles:
        """From 0 to 1, for points (3, ...) from the eye."""
        across = [sum(each[k] * points[k] for k in range(3)) for each in self._sun[:2]]
        return np.asarray(self._cover.take(self._index(np.array(across))), dtype=np.float32)

    def is_lit(self, points: Singles) -> NDArray[np.bool_]:
        """For points (3, N) in the sun's axes."""
        depth = self._height - points[2] - self.bias
        return np.asarray(self._nearness.take(self._index(points)) * depth <= 1)

    def _index(self, points: Singles) -> NDArray[np.int32]:
        column, row = (
            ((points[k] - self._origin[k]) / self._pixel)
            .clip(0, SHADOW_PIXELS - 1)
            .astype(np.int32)
            for k in (0, 1)
        )
        return np.asarray(row * SHADOW_PIXELS + column)


def _through(matrix: Floats, corners: Floats) -> Floats:
    """(T, 3, K): a matrix (K, 3) applied to corners (T, 3, 3)."""
    return np.asarray((corners.reshape(-1, 3) @ matrix.T).reshape(len(corners), 3, len(matrix)))


def _averaged(fine: Singles) -> Singles:
    return np.asarray(Image.fromarray(fine).reduce(FINE))
