"""Everything that the installed plugins offer. A faulty plugin is reported and skipped."""

import logging
import sys
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import pluggy
import typer

from sdr_os import api
from sdr_os.api import hooks
from sdr_os.api.descriptors import Descriptor
from sdr_os.errors import InputError, suggest

logger = logging.getLogger(__name__)

Entry = TypeVar("Entry", bound=Descriptor)

RESERVED = frozenset({"auto", "format_version", *api.Settings.model_fields})
"""Names that cannot prefix a plugin's settings, so no backend can have one."""


class Catalogue(dict[str, Entry]):
    """Descriptors of one kind, by name. Looking up an unknown name is an `InputError`."""

    def __init__(self, kind: str, entry_type: type[Entry], plural: str = "") -> None:
        self.kind = kind
        self.hook = f"register_{plural or kind + 's'}"
        self.entry_type = entry_type
        self.origins: dict[str, tuple[str, str]] = {}
        """The distribution and version behind each name."""

    def __missing__(self, name: str) -> Entry:
        raise InputError(f"unknown {self.kind} '{name}'.", suggest(name, self))


class Registry:
    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.robots = Catalogue("robot", api.RobotDescriptor)
        self.tasks = Catalogue("task", api.TaskDescriptor)
        self.engines = Catalogue("engine", api.EngineDescriptor)
        self.learners = Catalogue("learner", api.LearnerDescriptor)
        self.libraries = Catalogue("library", api.LibraryDescriptor, "libraries")
        self.backends = Catalogue("backend", api.BackendDescriptor)
        self.commands = Catalogue("command", api.CommandDescriptor)
        self.problems: list[str] = []
        self.versions: dict[str, str] = {}
        """The version of each distribution whose plugin loaded."""
        self._manager = pluggy.PluginManager("sdr_os")
        self._manager.add_hookspecs(hooks)
        for point in sorted(points, key=_precedence):
            label = f"'{point.name}' of {point.dist.name if point.dist else point.value}"
            try:
                # What a plugin prints while it loads would spoil the output of `--json`.
                with redirect_stdout(sys.stderr):
                    self._load(point, label)
            except (Exception, SystemExit) as error:
                self._skip(label, error)

    @property
    def sections(self) -> dict[str, type[api.Section]]:
        """The settings that plugins own, by the name that prefixes them."""
        sections = {name: backend.settings for name, backend in self.backends.items()}
        for each in (*self.engines.values(), *self.learners.values()):
            sections.update(_own_section(each))
        for command in self.commands.values():
            sections.update(command.sections)
        return sections

    def send_metrics(self, run: Path, metrics: Mapping[str, float]) -> None:
        """A receiver that raises is dropped, since a log is not worth a run."""
        for receiver in self._manager.hook.receive_metrics.get_hookimpls():
            try:
                self._only(receiver.plugin, "receive_metrics")(run=run, metrics=metrics)
            except (Exception, SystemExit) as error:
                self._skip(receiver.plugin_name, error)

    def _load(self, point: EntryPoint, label: str) -> None:
        """All of a plugin is taken, or none."""
        plugin = point.load()
        wanted = getattr(plugin, "SDR_OS_API", None)
        if wanted != api.API_VERSION:
            raise ValueError(f"its SDR_OS_API is {wanted}, and this SDR_OS has {api.API_VERSION}")
        self._manager.register(plugin, name=label)
        self._manager.check_pending()
        catalogues: list[Catalogue[Any]] = [
            self.robots, self.tasks, self.engines, self.learners, self.libraries, self.backends,
            self.commands,
        ]  # fmt: skip
        offers = [(catalogue, self._ask(plugin, catalogue)) for catalogue in catalogues]
        origin = (point.dist.name, point.dist.version) if point.dist else (point.name, "unknown")
        self.versions[origin[0]] = origin[1]
        for catalogue, entries in offers:
            catalogue.update(entries)
            catalogue.origins.update(dict.fromkeys(entries, origin))

    def _ask(self, plugin: object, catalogue: Catalogue[Entry]) -> dict[str, Entry]:
        kind, entries = catalogue.kind, {}
        for entry in chain.from_iterable(self._only(plugin, catalogue.hook)()):
            if not isinstance(entry, catalogue.entry_type):
                raise TypeError(f"it offers {entry!r} as a {kind}")
            if entry.name in catalogue or entry.name in entries:
                owner, _ = catalogue.origins.get(entry.name, ("it", ""))
                raise ValueError(f"{owner} already has a {kind} '{entry.name}'")
            self._vet(entry)
            entries[entry.name] = entry
        return entries

    def _vet(self, entry: Descriptor) -> None:
        """Refuse what would otherwise fail later, in commands that have nothing to do with it."""
        if not (isinstance(entry.name, str) and isinstance(entry.summary, str)):
            raise TypeError(f"the name and the summary of {entry.name!r} must be text")
        sections: Mapping[str, type[api.Section]] = {}
        if isinstance(entry, api.BackendDescriptor):
            sections = {entry.name: entry.settings}
            if not isinstance(entry.priority, int):
                raise TypeError(f"the priority of '{entry.name}' must be an integer")
        if isinstance(entry, api.EngineDescriptor | api.LearnerDescriptor):
            sections = _own_section(entry)
        if isinstance(entry, api.CommandDescriptor):
            sections = entry.sections
            _try_command(entry)
        for name, section in sections.items():
            if name in RESERVED or self.sections.get(name, section) is not section:
                raise ValueError(f"the settings already use the name '{name}'")
            if not issubclass(section, api.Section):
                raise TypeError(f"the settings of '{name}' must be a Section")

    def _only(self, plugin: object, hook: str) -> pluggy.HookCaller:
        """One plugin's part of a hook, so that a fault can be laid at its door."""
        return self._manager.subset_hook_caller(hook, self._manager.get_plugins() - {plugin})

    def _skip(self, name: str, error: BaseException) -> None:
        if self._manager.has_plugin(name):
            self._manager.unregister(name=name)
        self.problems.append(f"plugin {name} is skipped: {type(error).__name__}: {error}")
        logger.warning("%s", self.problems[-1])


def _own_section(entry: Any) -> dict[str, type[api.Section]]:
    """An engine or a learner without settings claims no prefix, and so may share its name."""
    return {} if entry.settings is api.Section else {entry.name: entry.settings}


def add_command(app: typer.Typer, command: api.CommandDescriptor) -> None:
    if isinstance(command.function, typer.Typer):
        app.add_typer(command.function, name=command.name, short_help=command.summary)
    else:
        app.command(command.name, short_help=command.summary)(command.function)


def _try_command(command: api.CommandDescriptor) -> None:
    """Typer builds all commands at once, so one that it cannot build would stop every other."""
    trial = typer.Typer(add_completion=False)
    add_command(trial, command)
    typer.main.get_command(trial)


def _precedence(point: EntryPoint) -> tuple[bool, str]:
    """Plugins that ship with SDR_OS load first, so that they keep their names in a clash."""
    metadata = point.dist.metadata if point.dist else None
    return metadata is None or metadata.get_all("Author") != ["The SDR_OS authors"], point.name


@cache
def installed() -> Registry:
    return Registry(entry_points(group="sdr_os"))
