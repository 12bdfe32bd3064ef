"""`sdr-os doctor`."""

import platform
from importlib.metadata import distributions

from packaging.requirements import Requirement

from sdr_os.cli.backends import as_record
from sdr_os.cli.output import JsonFlag, out, print_json
from sdr_os.config.resolve import check_names
from sdr_os.config.sources import from_environment
from sdr_os.config.threads import thread_count
from sdr_os.errors import InputError
from sdr_os.plugins.host import processor_name, software_versions
from sdr_os.plugins.mujoco_files import mujoco_damage
from sdr_os.plugins.probes import survey
from sdr_os.plugins.registry import installed


def doctor(as_json: JsonFlag = False) -> None:
    """Describe this installation and what is wrong with it, ready for a bug report."""
    backends, versions = survey(), software_versions()
    machine = {
        "system": platform.platform(),
        "processor": processor_name(),
        "threads": thread_count(),
    }
    problems = [*installed().problems, *_conflicts(), *_bad_variables()]
    problems += [warning for status in backends for warning in status.probe.warnings]
    if not any(status.probe.available for status in backends):
        problems.append("No backend is available, so nothing can be trained. Install sdr-os[cpu].")
    if as_json:
        records = [as_record(status) | {"details": status.probe.details} for status in backends]
        print_json({**machine, "versions": versions, "backends": records, "problems": problems})
        return
    _section("Machine", [f"{name}: {value}" for name, value in machine.items()])
    _section("Versions", [f"{name} {version}" for name, version in versions.items()])
    for status in backends:
        probe = status.probe
        state = (
            f"available: {probe.device}" if probe.available else f"not available: {probe.reason}"
        )
        details = [f"{name}: {value}" for name, value in probe.details.items()]
        _section(f"Backend {status.name}", [state, probe.fix or "", *details])
    _section("Problems", problems or ["none"])


def _section(title: str, lines: list[str]) -> None:
    out.print(title, style="bold")
    out.print("".join(f"  {line}\n" for line in lines if line))


def _conflicts() -> list[str]:
    """Requirements of the plugins that the installed versions do not meet."""

    def version(name: str) -> str | None:
        return next((each.version for each in distributions(name=name)), None)

    problems = []
    for plugin in installed().versions:
        lines = [line for each in distributions(name=plugin) for line in each.requires or []]
        for need in map(Requirement, dict.fromkeys(lines)):
            found, applies = version(need.name), not need.marker or need.marker.evaluate()
            if applies and not (found and need.specifier.contains(found, prereleases=True)):
                problems.append(f"{plugin} needs {need.name}{need.specifier}; found {found}.")
    if damage := mujoco_damage():
        problems.append(f"{damage.cause} {damage.fix}")
    return problems


def _bad_variables() -> list[str]:
    try:
        check_names([from_environment()], installed().sections)
    except InputError as error:
        return [f"{error.cause} {error.fix}"]
    return []
