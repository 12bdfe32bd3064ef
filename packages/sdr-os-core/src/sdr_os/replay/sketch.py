"""One trial as the outlines of an animated SVG, for a page without scripts.

Training ends by making one, so it draws no pixels: each shape is its convex outline in a parallel
projection, at a few moments, and the browser fills in the rest.
"""

from dataclasses import dataclass, replace
from itertools import groupby, product

import numpy as np

from sdr_os.api import Robot, Terrain
from sdr_os.replay import captions, look, relief
from sdr_os.replay.camera import FOCAL_LENGTH, Camera
from sdr_os.replay.clips import Clip, Floats, Replay
from sdr_os.replay.figure import Figure, Motion, is_mesh, mesh_of, primitive, rgba
from sdr_os.replay.tabletop import WOOD, Table, ground_for

WIDTH, HEIGHT = 1280, 720
KEY_SECONDS, CAPTION_SECONDS = 0.06, 0.2
MOST_OUTLINES, MOST_FACES = 4000, 1500
"""These bound the page's size: outlines over all moments, and faces of the ground."""
CORNERS = 16


@dataclass(frozen=True)
class Outline:
    light: str
    dark: str
    paths: list[str]
    """At each moment."""


@dataclass(frozen=True)
class Sketch:
    title: str
    seconds: float
    outlines: list[Outline]
    layers: list[list[int]]
    """From the back to the front, the outline that is there at each moment."""
    shifts: list[str]
    """Of the ground, at each moment."""
    tile: str
    """The matrix from the grid's tiles to the picture."""
    faces: list[tuple[str, str]]
    """The terrain's, from the back to the front, with their colours."""
    shadow: dict[str, list[int]]
    """The attributes of an ellipse, at each moment."""
    captions: list[tuple[str, float, float]]
    """Each with the shares of the trial at which it appears and goes."""
    ghost: list[str]
    """At each moment, the bones of the clip that the robot follows; empty if there is none."""
    ground: str
    haze: str
    size: tuple[int, int] = (WIDTH, HEIGHT)


def sketch(replay: Replay, robot: Robot) -> Sketch:
    """Of the replay's first trial."""
    clip, dt = replay.clips[0], replay.header.control_dt
    figure = Figure.of(robot, clip)
    ground = ground_for(robot, figure.model, replay.terrain)
    wanted = min(clip.steps * dt / KEY_SECONDS, MOST_OUTLINES / max(len(figure.shapes), 1))
    keys = np.rint(np.linspace(0, clip.steps - 1, max(2, round(wanted)))).astype(int)
    poses, commands, ghost = (
        {k: x[keys] for k, x in each.items()} for each in (clip.poses, clip.commands, clip.ghost)
    )
    moments = Clip(clip.trial, poses, commands, ghost)
    motion, wanted_motion = figure.motion(moments), figure.ghost(moments)
    seconds = clip.steps * dt
    camera = Camera.following(
        figure, motion, replay.terrain, seconds / len(keys), WIDTH / HEIGHT, bool(ghost)
    )
    lens = camera.axes[:2].T * FOCAL_LENGTH * HEIGHT / camera.distance
    shifts = (WIDTH / 2, HEIGHT / 2) - camera.targets @ lens

    outlines, depths = [], []
    for shape in figure.shapes:
        points = _placed(figure, motion, shape)
        colour = rgba(figure.model, shape)[:3]
        paths = _paths(_hulls(points @ lens + shifts[:, None], _ends(points[0])))
        outlines.append(Outline(_hex(1.05 * colour + 0.12), _hex(0.68 * colour + 0.04), paths))
        depths.append(points.mean(axis=1) @ camera.axes[2])
    under = figure.bounds(motion)
    under[..., 2] = relief.height_under(replay.terrain, under.mean(axis=1))[:, None]
    low, high = (end(under @ lens, axis=1) + shifts for end in (np.min, np.max))
    ellipse = np.rint(np.c_[(low + high) / 2, 0.7 * (high - low) + 8]).astype(int)
    tile = lens[:2] * look.tile_size(camera.distance)
    return Sketch(
        title=captions.title(replay, clip),
        seconds=seconds,
        outlines=outlines,
        layers=np.argsort(-np.reshape(depths, (-1, len(keys))), axis=0).tolist(),
        shifts=[f"{x:.1f} {y:.1f}" for x, y in shifts],
        tile=" ".join(f"{each:.2f}" for each in (*tile.ravel(), 0, 0)),
        faces=_faces(ground, camera, lens) if ground else [],
        shadow=dict(zip(("cx", "cy", "rx", "ry"), ellipse.T.tolist(), strict=True)),
        captions=_captions(clip, max(1, round(CAPTION_SECONDS / dt))),
        ghost=_bones(figure, wanted_motion, lens, shifts) if wanted_motion else [],
        ground=_hex(np.array(look.GROUND)),
        haze=_hex(np.array(look.HAZE)),
    )


def _placed(figure: Figure, motion: Motion, shape: int) -> Floats:
    """(moments, N, 3): the shape's outermost points, in the world."""
    model = figure.model
    if is_mesh(model, shape):
        points = mesh_of(model, model.geom_dataid[shape])[0]
        points = points[:: 1 + len(points) // 2000]
    else:
        points = primitive(model, shape)[0].reshape(-1, 3)
    directions = np.array(list(product((-1, -0.4, 0, 0.4, 1), repeat=3)))
    points = points[np.unique((directions @ points.T).argmax(axis=1))]
    return motion.place(model.geom_bodyid[shape], figure.on_body(shape, points))


def _bones(figure: Figure, motion: Motion, lens: Floats, shifts: Floats) -> list[str]:
    """A line from each body to its parent, and to its centre of mass."""
    model, bodies = figure.model, range(1, figure.model.nbody)
    parents = [model.body_parentid[body] or body for body in bodies]
    centres = np.hstack([motion.place(body, model.body_ipos[body, None]) for body in bodies])
    points = np.stack([motion.positions[:, parents], motion.positions[:, bodies], centres], axis=2)
    seen = np.rint(points @ lens + shifts[:, None, None]).astype(int).reshape(len(points), -1)
    return ["M%d %d %d %d %d %d" * len(bodies) % tuple(each) for each in seen.tolist()]


def _ends(points: Floats) -> Floats:
    """(N,) weights that give a long shape's axis from its points; zeros for a stout one."""
    along, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return np.asarray(along[:, 0] * (len(lengths) > 1 and lengths[0] > 2 * lengths[1]))


def _hulls(points: Floats, ends: Floats) -> Floats:
    """(moments, CORNERS, 2): of points (moments, N, 2), the furthest in each direction.

    The directions turn with a long shape, or its corners would cross it between two moments.
    """
    x, y = (ends @ points).T
    turn = np.unwrap(np.arctan2(y, x), period=np.pi) if ends.any() else 0 * x
    angles = turn[:, None] + (np.arange(CORNERS) + 0.5) * 2 * np.pi / CORNERS
    directions = np.dstack([np.cos(angles), np.sin(angles)])
    furthest = (directions @ points.transpose(0, 2, 1)).argmax(axis=2)
    return np.take_along_axis(points, furthest[..., None], axis=1)


def _paths(polygons: Floats) -> list[str]:
    steps = np.diff(np.rint(polygons).astype(int), axis=1, prepend=0).reshape(len(polygons), -1)
    pattern = f"m{' '.join(['%d'] * steps.shape[1])}z"
    return [(pattern % tuple(each)).replace(" -", "-") for each in steps.tolist()]


def _faces(terrain: Terrain, camera: Camera, lens: Floats) -> list[tuple[str, str]]:
    """Of a strip along the robot's path. Its cut side shows the ground's profile."""
    places, reach = camera.targets[:, :2], camera.distance * (0.15 + 0.5 * camera.axes[0, :2] ** 2)
    around = places.min(axis=0) - reach, places.max(axis=0) + reach
    while len(quads := relief.faces(terrain, *around)) > MOST_FACES:
        terrain = replace(terrain, heights=terrain.heights[::2, ::2], cell=2 * terrain.cell)
    quads = quads[relief.normals(quads) @ camera.axes[2] < 0]
    if not len(quads):
        return []
    # On a grid, nothing is hidden by what lies further along either axis.
    quads = quads[np.lexsort((-quads.mean(axis=1) * camera.axes[2])[:, :2].T.round(6))]
    if isinstance(terrain, Table):
        quads = quads[quads[..., 2].max(axis=1) >= 0]
    tint = WOOD if isinstance(terrain, Table) else look.GROUND
    colours = np.outer(look.brightness(quads, camera), tint)
    return list(zip(_paths(quads @ lens), map(_hex, colours), strict=True))


def _captions(clip: Clip, stride: int) -> list[tuple[str, float, float]]:
    found = []
    for words, run in groupby(range(0, clip.steps, stride), lambda x: captions.commanded(clip, x)):
        steps = list(run)
        found += [(words, steps[0] / clip.steps, min(1, (steps[-1] + stride) / clip.steps))]
    return [each for each in found if each[0]]


def _hex(colour: Floats) -> str:
    return "#" + bytes((255 * colour.clip(0, 1)).astype(np.uint8)).hex()
