"""A MkDocs hook that writes the references from the code, where a page has `<!-- cli -->` or
`<!-- settings -->`. What is undocumented is a warning, and so fails a strict build.
"""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from sdr_os.api import Settings
from sdr_os.cli.app import build_app
from sdr_os.plugins.registry import installed

logger = logging.getLogger("mkdocs.hooks.reference")

PACKAGES = Path(__file__).resolve().parents[1] / "packages"
NO_PLUGIN = "sdr-os-deploy"
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def on_page_markdown(markdown: str, **_: Any) -> str:
    for marker, lines in {"<!-- cli -->": cli, "<!-- settings -->": settings}.items():
        if marker in markdown:
            for name in sorted(
                {path.name for path in PACKAGES.iterdir()} - {*installed().versions, NO_PLUGIN}
            ):
                logger.warning("%s is not installed, so the reference would lack its part.", name)
            markdown = markdown.replace(marker, "\n".join(lines()))
    return markdown


def cli() -> Iterator[str]:
    yield from _commands(typer.main.get_command(build_app()), "sdr-os")


def settings() -> Iterator[str]:
    yield from _section("General", "", Settings)
    for name, model in sorted(installed().sections.items()):
        if model.model_fields:
            yield from _section(f"`{name}`", f"{name}.", model)


def _commands(command: Any, name: str) -> Iterator[str]:
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield f"## `{name}`\n\n{_documented(name, command.help)}\n"
    if command.params:
        yield f"| {'argument or ' * bool(arguments)}option | default | meaning |\n|---|---|---|"
        yield from (_parameter(name, each) for each in command.params)
        yield ""
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")


def _parameter(command: str, parameter: Any) -> str:
    usage = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "option":
        flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
        usage = flags if parameter.is_flag else f"{flags} {usage}"
    is_plain = parameter.default is None or parameter.default is False
    default = "required" if parameter.required else "" if is_plain else f"`{parameter.default}`"
    return _row(f"`{usage}`", default, _documented(f"{command} {usage}", parameter.help))


def _section(title: str, prefix: str, model: type[BaseModel]) -> Iterator[str]:
    fields = {name: field for name, field in model.model_fields.items() if not field.exclude}
    inner = {name: f.default for name, f in fields.items() if isinstance(f.default, BaseModel)}
    schemas = model.model_json_schema()["properties"]
    yield f"## {title}\n\n| setting | default | valid | meaning |\n|---|---|---|---|"
    for name in (name for name in fields if name not in inner):
        key, schema = prefix + name, schemas[name]
        default = "" if schema.get("default") is None else f"`{json.dumps(schema['default'])}`"
        yield _row(f"`{key}`", default, _valid(schema), _documented(key, fields[name].description))
    yield ""
    for name, section in inner.items():
        yield from _section(f"`{prefix}{name}`", f"{prefix}{name}.", type(section))


def _valid(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_valid(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    kind = schema.get("type", "")
    bounds = [f"{sign} {schema[key]:,}" for key, sign in BOUNDS.items() if key in schema]
    return ", ".join([{"array": "list", "object": "table"}.get(kind, kind), *bounds])


def _documented(name: str, text: str | None) -> str:
    if not text:
        logger.warning("`%s` has no documentation.", name)
    return text or ""


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()) for cell in cells) + " |"
