"""The process that turns the recorder's ticks, on standard input, into MCAP on standard output.

Messages are JSON with a schema, which Foxglove and PlotJuggler both read.
"""

import json
import marshal
import math
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from mcap.writer import Writer

from sdr_os_deploy.log import ABOUT, COMMAND, FORMAT_VERSION, READING, STATUS

FLUSH_PERIOD = 10**9
"""ns. A power cut loses no more than this."""
NUMBER, TEXT = {"type": "number"}, {"type": "string"}


def write(source: IO[bytes], file: IO[bytes]) -> None:
    records = _records(source)
    about = next(records, None)
    if about is None:
        return
    writer, motors = Writer(file), about["motors"]
    keys = {"quat": "wxyz", "gyro": "xyz"}
    per_motor = ("joint_pos", "joint_vel", "temperatures", "winding_temperatures")
    keys |= dict.fromkeys((*per_motor, "targets", "kp", "kd"), motors)
    writer.start()
    writer.add_metadata(ABOUT, {"json": json.dumps({"format_version": FORMAT_VERSION, **about})})
    channels = {}
    for topic, schema in _schemas(keys, about["policies"]).items():
        name, text = f"{ABOUT}.{topic[1:].title()}", json.dumps(schema).encode()
        channels[topic] = writer.register_channel(
            topic, "json", writer.register_schema(name, "jsonschema", text)
        )
    flushed = 0
    for topic, time, message in records:
        for name in message.keys() & keys.keys():
            message[name] = dict(zip(keys[name], message[name], strict=False))
        text = json.dumps(_plain(message), separators=(",", ":")).encode()
        writer.add_message(channels[topic], time, text, time)
        if time - flushed > FLUSH_PERIOD:
            writer.flush()  # type: ignore[no-untyped-call]
            with suppress(OSError):  # not every file system can
                os.fsync(file.fileno())
            flushed = time
    writer.finish()  # type: ignore[no-untyped-call]
    file.flush()


def _records(source: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError):
        while True:
            yield marshal.load(source)


def _plain(value: Any) -> Any:
    """With fewer digits, and without what JSON has no number for."""
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: kept for key, each in value.items() if (kept := _plain(each)) is not None}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _schemas(keys: dict[str, Any], policies: Sequence[Any]) -> dict[str, Any]:
    def of(**properties: Any) -> dict[str, Any]:
        return {"type": "object", "properties": properties}

    named = {name: of(**dict.fromkeys(each, NUMBER)) for name, each in keys.items()}
    sent = {name: named.pop(name) for name in ("targets", "kp", "kd")}
    inputs = {name for policy in policies for name in policy["inputs_at_rest"]}
    commands = {name for policy in policies for name in policy["input_ranges"]}
    sensors, commanded = (
        of(**{key: {"type": "array", "items": NUMBER} for key in sorted(names)})
        for names in (inputs - commands - {*keys, "gravity"}, commands)
    )
    words = dict.fromkeys(("state", "skill", "source", "guard", "cause"), TEXT)
    return {
        READING: of(**named, battery=NUMBER, sensors=sensors),
        COMMAND: of(**sent, state=TEXT),
        STATUS: of(**words, played=NUMBER, commands=commanded),
    }


if __name__ == "__main__":
    # It ends with its input, so that the log also holds the damping that a signal leads to.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.SIG_IGN)
    os.nice(5)
    try:
        write(sys.stdin.buffer, os.fdopen(1, "wb", closefd=False))
    except OSError as error:
        print(f"warning: cannot write the log: {error.strerror}.", file=sys.stderr, flush=True)
        os._exit(3)
