"""A replay as captioned pictures, one for each frame of a video."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sdr_os.api import Robot
from sdr_os.config.threads import thread_count
from sdr_os.replay import captions
from sdr_os.replay.camera import Camera
from sdr_os.replay.clips import Clip, Replay
from sdr_os.replay.figure import Figure
from sdr_os.replay.picture import Painter
from sdr_os.replay.tabletop import ground_for

FRAME_RATE = 25
MOST_THREADS = 4
"""More would only wait for the interpreter's lock."""
PLATE, INK, ALARM = (16, 22, 34, 170), (255, 255, 255), (255, 170, 160)


@dataclass(frozen=True)
class Frames:
    """They are drawn as they are taken, so a long video needs no more memory than a short one."""

    replay: Replay
    robot: Robot
    size: tuple[int, int]
    rate: float = FRAME_RATE
    brief: bool = False
    """Whether the task's name is the whole caption."""

    def __len__(self) -> int:
        return sum(len(self._steps(clip)) for clip in self.replay.clips)

    def __iter__(self) -> Iterator[Image.Image]:
        replay, figure = self.replay, Figure.of(self.robot, self.replay.clips[0])
        ground = ground_for(self.robot, figure.model, replay.terrain)
        surfaces, dt, aspect = figure.surfaces(), replay.header.control_dt, np.divide(*self.size)
        threads = min(thread_count(), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            for clip in replay.clips:
                motion = figure.motion(clip)
                camera = Camera.following(
                    figure, motion, replay.terrain, dt, aspect, bool(clip.ghost)
                )
                ghost = figure.ghost(clip)
                painter = Painter(surfaces, motion, camera, ground, self.size, ghost)
                steps, ahead = self._steps(clip), deque[Future[Image.Image]]()
                for index, step in enumerate(steps):
                    wanted = steps[index + len(ahead) : index + threads + 1]
                    ahead.extend(pool.submit(painter, each) for each in wanted)
                    yield self._captioned(ahead.popleft().result(), clip, step)

    def _steps(self, clip: Clip) -> list[int]:
        stride = 1 / (self.rate * self.replay.header.control_dt)
        return [int(frame * stride + 1e-6) for frame in range(max(1, round(clip.steps / stride)))]

    def _captioned(self, picture: Image.Image, clip: Clip, step: int) -> Image.Image:
        header, (width, height) = self.replay.header, self.size
        size = max(12, round(min(height / 26, width / 40)))
        pen, edge = ImageDraw.Draw(picture, "RGBA"), size

        def write(text: str, x: int, y: int, anchor: str, ink: tuple[int, ...] = INK) -> None:
            font = _font(size)
            if (length := font.getlength(text)) > (room := width - 2 * edge):
                font = _font(max(6, int(size * room / length)))
            left, _, right, _ = pen.textbbox((x, y), text, font, anchor)
            plate = (left - size / 2, y - size * 0.8, right + size / 2, y + size * 0.8)
            pen.rounded_rectangle([round(each) for each in plate], size // 3, PLATE)
            pen.text((x, y), text, ink, font, anchor)

        top, bottom = round(1.3 * size), height - round(1.3 * size)
        if self.brief:
            write(header.task, edge, top, "lm")
            return picture
        words = f"{header.task} · {self.robot.name} · {captions.title(self.replay, clip)}"
        words += f" · {(step + 1) * header.control_dt:.1f} s"
        ink = ALARM if clip.trial == header.worst_trial else INK
        write(" ".join(words.split()), edge, top, "lm", ink)
        if commanded := captions.commanded(clip, step):
            write(" ".join(commanded.split()), edge, bottom, "lm")
        return picture


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The one that Pillow brings, so that the system needs none."""
    return ImageFont.load_default(size)
