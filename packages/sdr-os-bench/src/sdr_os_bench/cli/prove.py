"""`sdr-os bench prove`."""

import signal
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sdr_os.cli import output
from sdr_os.cli.train import DeviceOption, SetOption
from sdr_os.config.sources import parse_assignments
from sdr_os_bench.cli.options import finite

SIZES = (1024, 4096, 16384)


def prove(
    backend: Annotated[str, Option(metavar="NAME", help="The backend, such as cuda.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    minutes: Annotated[
        float, Option(min=0, max=1440, callback=finite, metavar="M", help="For all the steps.")
    ] = 9,
    envs: Annotated[
        list[int] | None,
        Option(min=1, metavar="N", help="A size to time. May repeat. Default: 1024, 4096, 16384."),
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="STEP", help="Run this step alone. May repeat.")
    ] = None,
    device: DeviceOption = None,
    assignments: SetOption = None,
) -> None:
    """Check and time a GPU within ten minutes, offline. Exit 1 unless it is proven correct."""
    from sdr_os_bench.proof import runner
    from sdr_os_bench.proof.summary import summarise

    settings = {"task": "walk"} | parse_assignments(assignments or []) | {"backend": backend}
    settings |= {} if device is None else {"device": device}
    # A step has a process group of its own, so only an orderly exit takes it along.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with output.stdout_reserved():
            proof = runner.prove(settings, out, 60 * minutes, envs or SIZES, only or ())
    finally:
        signal.signal(signal.SIGTERM, usual)
    output.out.print(summarise(proof), end="")
    raise typer.Exit(0 if proof.proven else 1)
