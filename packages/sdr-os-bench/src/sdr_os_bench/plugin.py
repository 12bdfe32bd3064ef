"""What this distribution offers."""

from collections.abc import Iterator

from sdr_os.api import CommandDescriptor, hookimpl
from sdr_os_bench.cli.commands import SUMMARY, bench

SDR_OS_API = 1


@hookimpl
def register_commands() -> Iterator[CommandDescriptor]:
    yield CommandDescriptor(name="bench", summary=SUMMARY, function=bench)
