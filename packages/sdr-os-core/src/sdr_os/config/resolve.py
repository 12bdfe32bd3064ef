"""Merging layers of overrides into validated settings."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, TypeVar

import tomli_w
from pydantic import BaseModel, ValidationError

from sdr_os.config.settings import Section, Settings
from sdr_os.config.sources import FORMAT_VERSION, Layer, Override
from sdr_os.errors import InputError, suggest

logger = logging.getLogger(__name__)

Model = TypeVar("Model", bound=BaseModel)
Sections = Mapping[str, type[Section]]
"""The settings that plugins own, by the name that prefixes them."""


def setting_names(model: type[BaseModel]) -> list[str]:
    """The dotted name of every setting in `model`."""
    names = []
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            names += [f"{name}.{inner}" for inner in setting_names(type(field.default))]
        elif not field.exclude:
            names.append(name)
    return names


def check_names(layers: Sequence[Layer], sections: Sections) -> None:
    """Refuse an override that names no setting, also in a section that this run will not use."""
    general = setting_names(Settings)
    owned = [f"{name}.{key}" for name, model in sections.items() for key in setting_names(model)]
    overrides = [override for layer in layers for override in layer]
    # A run's own file has tables for its plugins, which this machine need not have.
    owners = ("backend", "engine", "learner")
    absent = {str(each.value): each.key for each in overrides if each.key in owners}
    for name in ("auto", *sections, *Settings.model_fields):
        absent.pop(name, None)
    for override in overrides:
        head, _, rest = override.key.partition(".")
        key = rest if head in sections and rest else override.key
        if override.key in owned or key in general or _is_in_table(key):
            continue
        is_misspelt = get_close_matches(head, [*sections, *Settings.model_fields])
        if head in absent or (rest in general and not is_misspelt):
            kind = absent.get(head, "backend")
            logger.warning("%s is not used: no %s '%s' is installed.", override.key, kind, head)
            continue
        prefix = f"{head}." if head in sections else ""
        choices = [prefix + name for name in general] + owned
        same_ending = [name for name in choices if name.endswith(f".{key.rpartition('.')[2]}")]
        raise InputError(
            f"unknown setting '{override.key}' ({override.source}).",
            f"Did you mean '{same_ending[0]}'?" if same_ending else suggest(override.key, choices),
        )


def in_force(layers: Sequence[Layer], backend: str | None = None) -> Layer:
    """The overrides that win. Within a layer, one for this backend beats a general one."""
    winners: dict[str, Override] = {}
    for layer in layers:
        general = [each for each in layer if each.key.partition(".")[0] in Settings.model_fields]
        for override in general + (under(backend, layer) if backend else []):
            winners[override.key] = override
    return list(winners.values())


def under(section: str, layer: Layer) -> Layer:
    """The overrides that start with `section`, without that prefix."""
    prefix = f"{section}."
    chosen = [override for override in layer if override.key.startswith(prefix)]
    return [replace(override, key=override.key.removeprefix(prefix)) for override in chosen]


def resolve(overrides: Layer, own: type[Section] = Section) -> Settings:
    """Settings from the overrides in force. Those that `own` defines become its `options`."""
    own_names = setting_names(own)
    options = validate(own, [each for each in overrides if each.key in own_names])
    settings = validate(Settings, [each for each in overrides if each.key not in own_names])
    return settings.model_copy(update={"options": options.model_dump(exclude_none=True)})


def section_of(name: str, model: type[Section], layers: Sequence[Layer]) -> dict[str, Any]:
    """The values of the settings that a plugin owns under `name`."""
    overrides = [override for layer in layers for override in under(name, layer)]
    return validate(model, overrides).model_dump(exclude_none=True)


def validate(model: type[Model], overrides: Iterable[Override]) -> Model:
    nested: dict[str, Any] = {}
    by_key = {override.key: override for override in overrides}
    for key, override in by_key.items():
        *parents, leaf = key.split(".")
        table = nested
        for parent in parents:
            table = table.setdefault(parent, {})
        table[leaf] = override.value
    try:
        return model.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
        # The place goes on into lists and unions, and is empty for a rule over several settings.
        place = ".".join(map(str, first["loc"]))
        wrong = next((x for key, x in by_key.items() if f"{place}.".startswith(f"{key}.")), None)
        if wrong is None:
            raise InputError(f"{place or 'the settings'}: {first['msg']}.") from error
        example = "[0.8, 1.2]" if "randomisation" in wrong.key + wrong.source else "[128, 128]"
        is_list = first["type"] == "tuple_type"
        remedy = first["msg"].removeprefix("Value error, ")
        raise InputError(
            f"setting {wrong.key} cannot be {wrong.value!r} ({wrong.source}).",
            f"Write a list, such as {example}." if is_list else f"{remedy[0].upper()}{remedy[1:]}.",
        ) from error


def to_toml(settings: Settings) -> str:
    document = {"format_version": FORMAT_VERSION, **settings.model_dump(exclude_none=True)}
    owners = (settings.backend, settings.engine, settings.learner)
    tables = (settings.options, settings.engine_options, settings.learner_options)
    document |= {str(owner): table for owner, table in zip(owners, tables, strict=True) if table}
    return tomli_w.dumps(document)


def _is_in_table(key: str) -> bool:
    """The names of rewards and sensors belong to the task, which checks them itself."""
    return key.rpartition(".")[0] in ("rewards", "randomisation.noise") and key.isprintable()
