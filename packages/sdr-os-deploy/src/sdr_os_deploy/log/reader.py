"""Reading a log, also one that a power cut or a full disk left unfinished."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sdr_os_deploy.errors import RefusedError, needing
from sdr_os_deploy.log import ABOUT, FORMAT_VERSION

with needing("sdr-os-deploy[log]", "reading a log"):
    from mcap.records import Channel, Message, Metadata
    from mcap.stream_reader import StreamReader

logger = logging.getLogger(__name__)

Entry = tuple[str, float, dict[str, Any]]
"""A topic, the time in s, and the message."""


def read_log(path: Path) -> tuple[dict[str, Any], Iterator[Entry]]:
    """What the log is about, and its messages in order."""
    entries = _entries(path)
    topic, _, about = next(entries, ("", 0.0, {}))
    if topic != ABOUT:
        raise RefusedError(f"{path} is no log of sdr-os-deploy.", "Record one with --log.")
    if about["format_version"] > FORMAT_VERSION:
        raise RefusedError(
            f"{path} was written by a later release.",
            "Upgrade with: pip install --upgrade sdr-os-deploy",
        )
    return about, entries


def _entries(path: Path) -> Iterator[Entry]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise RefusedError(f"cannot read {path}: {error.strerror}.") from None
    topics: dict[int, str] = {}
    with file:
        try:
            for record in StreamReader(file, validate_crcs=True).records:
                if isinstance(record, Metadata) and record.name == ABOUT:
                    yield ABOUT, 0.0, json.loads(record.metadata["json"])
                elif isinstance(record, Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, Message):
                    yield topics[record.channel_id], record.log_time / 1e9, json.loads(record.data)
        except Exception:  # what a cut raises depends on the record and the codec that it falls in
            if topics:
                logger.warning("%s is cut short or damaged. What comes before that is read.", path)
