"""The `sdr-os` program: its commands, and how errors become exit statuses."""

import gc
import logging
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer
from rich.text import Text

from sdr_os.cli import backends, catalogue, doctor, plugins, runs, sweep, train
from sdr_os.cli.output import JsonLines, Notices, err, logs_are_json, out
from sdr_os.errors import InterruptedRunError, RunError, SdrError
from sdr_os.plugins.mujoco_files import mujoco_damage
from sdr_os.plugins.registry import add_command, installed

logger = logging.getLogger("sdr_os")

ANYWHERE = ("--debug", "--log-json")
"""Flags that may stand anywhere, so that they can be added to the end of a command."""


def _print_version(wanted: bool) -> None:
    if wanted:
        out.print(f"sdr-os-core {version('sdr-os-core')}")
        raise typer.Exit


def _options(
    _debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
    _log_json: Annotated[
        bool, typer.Option("--log-json", help="Write notices and progress as lines of JSON.")
    ] = False,
    _version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Teach a robot to walk, on the hardware that you have."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="sdr-os", callback=_options, no_args_is_help=True, pretty_exceptions_enable=False
    )
    app.command("train")(train.train)
    app.command("sweep")(sweep.sweep)
    app.command("eval")(runs.evaluate)
    app.command("video")(runs.video)
    app.command("export")(runs.export)
    app.command("doctor")(doctor.doctor)
    app.add_typer(backends.backends, name="backends")
    app.add_typer(catalogue.tasks, name="tasks")
    app.add_typer(catalogue.robots, name="robots")
    app.add_typer(runs.runs, name="runs")
    app.add_typer(plugins.plugins, name="plugins")
    taken = {each.name for each in app.registered_commands}
    taken |= {each.name for each in app.registered_groups}
    for name, command in installed().commands.items():
        if name in taken:
            logger.warning("a plugin's command '%s' is skipped: that name is taken.", name)
        else:
            add_command(app, command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    logger.handlers = [JsonLines() if "--log-json" in arguments else Notices()]
    logger.setLevel(logging.INFO)
    # Importing a framework makes a great many lasting objects; collecting among them is slow.
    gc.set_threshold(100_000)
    try:
        build_app()([word for word in arguments if word not in ANYWHERE], prog_name="sdr-os")
    except SdrError as error:
        _fail(error, "--debug" in arguments)
    except Exception as error:
        fix = "Run it again with --debug, and report that with the output of `sdr-os doctor`."
        cause = f"unexpected {type(error).__name__}: {error}"
        # A damaged MuJoCo fails in any place, with an error that says nothing of the reason.
        if damage := mujoco_damage():
            fix = f"The likely reason: {damage}"
        _fail(RunError(cause, fix), "--debug" in arguments)


def _fail(error: SdrError, debug: bool) -> NoReturn:
    if logs_are_json():
        fields = {"fix": error.fix, "exit_status": error.exit_status}
        logger.error("%s", error.cause, exc_info=debug, extra={"fields": fields})
        sys.exit(error.exit_status)
    if debug:
        err.print_exception()
    label = "" if isinstance(error, InterruptedRunError) else "error: "
    err.print(Text.assemble((label, "bold red"), str(error)))
    sys.exit(error.exit_status)
