"""Writing pictures as an animated WebP or GIF, or through ffmpeg as an MP4."""

import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

from PIL import Image

from sdr_os.errors import InputError, RunError
from sdr_os.files import partial_of

SUFFIXES = (".webp", ".gif", ".mp4")


def check_destination(path: Path, size: tuple[int, int]) -> None:
    """Refuse now what could not be written after the test."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        cause = f"{path} does not end in .webp, .gif or .mp4."
        raise InputError(cause, "Name the file, such as video.webp.")
    with _writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder.", "Name another file.")
        holder = next(each for each in path.absolute().parents if each.exists())
        if not holder.is_dir():
            raise InputError(f"cannot write {path}: {holder} is not a folder.")
        TemporaryFile(dir=holder).close()
    if suffix == ".mp4" and not shutil.which("ffmpeg"):
        fix = "Install it and put it on the PATH, or write a .webp or a .gif, which need nothing."
        raise InputError("MP4 needs the program ffmpeg, which is not installed.", fix)
    if suffix == ".mp4" and (size[0] % 2 or size[1] % 2):
        raise InputError("an MP4 needs an even width and height.", "Try --size 640x360.")


def write_video(
    path: Path, pictures: Iterable[Image.Image], count: int, rate: float, quality: int = 80
) -> None:
    """Whole or not at all. `quality` is a WebP's, up to 100."""
    suffix, rest = path.suffix.lower(), iter(pictures)
    with _writing(path), _whole(path) as partial:
        first, duration = next(rest), round(1000 / rate)
        if suffix == ".mp4":
            _through_ffmpeg(partial, chain([first], rest), first.size, rate)
        elif suffix == ".gif":
            # One palette for all, or the ground would flicker.
            first = _with_palette(first)
            rest = (each.quantize(palette=first, dither=Image.Dither.NONE) for each in rest)
            first.save(partial, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        else:
            options = {"duration": duration, "quality": quality, "method": 2}
            first.save(
                partial, "WEBP", save_all=True, append_images=[_Reel(rest, count - 1)], **options
            )


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _whole(path: Path) -> Iterator[Path]:
    """An empty file, which takes the place of `path` if nothing goes wrong."""
    partial = partial_of(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class _Reel(Image.Image):
    """Pictures as the frames of one. Pillow would otherwise want them all in memory at once."""

    def __init__(self, pictures: Iterator[Image.Image], count: int) -> None:
        super().__init__()
        self._pictures, self.n_frames = pictures, count

    def seek(self, _frame: int) -> None:
        vars(self).update(vars(next(self._pictures)))


def _with_palette(picture: Image.Image) -> Image.Image:
    """Most colours go by the area that they cover. A few are kept for small things, like a goal."""
    common = picture.quantize(239).getpalette() or []
    rare = picture.quantize(16, Image.Quantize.MAXCOVERAGE).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette(common + rare)
    return picture.quantize(palette=palette, dither=Image.Dither.NONE)


def _through_ffmpeg(
    path: Path, pictures: Iterable[Image.Image], size: tuple[int, int], rate: float
) -> None:
    source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {rate} -i -"
    options = f"-loglevel error -y {source} -pix_fmt yuv420p -movflags +faststart -f mp4"
    with TemporaryFile() as errors:
        command = ["ffmpeg", *options.split(), f"file:{path}"]
        # It closes the pipe if it fails, and its own words say why.
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors) as ffmpeg,
        ):
            assert ffmpeg.stdin is not None
            for picture in pictures:
                ffmpeg.stdin.write(picture.tobytes())
        if ffmpeg.wait():
            errors.seek(0)
            words = errors.read().decode(errors="replace").strip()[-500:]
            raise RunError(f"ffmpeg failed: {words}", "Write a .webp or a .gif instead.")
