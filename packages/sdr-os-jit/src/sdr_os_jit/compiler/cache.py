"""Machine code from earlier runs, in the user's own cache folder.

Nothing that is wrong with the folder or a file in it is an error: it only costs a compile.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import platformdirs

MOST_FILES = 2000
"""Beyond this many, those that have gone unused for longest are removed."""


def folder() -> Path:
    return platformdirs.user_cache_path("sdr-os", appauthor=False) / "jit"


def read(key: str) -> bytes | None:
    path = folder() / key
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, code = content[:32], content[32:]
    if digest != _digest(key, code):
        return None
    with suppress(OSError):
        os.utime(path, (time.time(),) * 2)
    return code


def write(key: str, code: bytes) -> None:
    """Under another name first, so that a run beside this one never meets half a file."""
    partial = folder() / f"{key}.{uuid4().hex}"
    with suppress(OSError):
        partial.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            partial.write_bytes(_digest(key, code) + code)
            partial.replace(folder() / key)
        finally:
            partial.unlink(missing_ok=True)
        files = list(folder().iterdir())
        if len(files) > MOST_FILES:
            for old in sorted(files, key=lambda file: file.stat().st_mtime)[: MOST_FILES // 4]:
                old.unlink()


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
