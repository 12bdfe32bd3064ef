"""`robot.toml` for a person to edit: each key under its meaning, from the description's fields."""

import textwrap
from collections.abc import Iterator

import tomli_w
from pydantic import BaseModel

from sdr_os.api import Robot
from sdr_os.robots.notes import Notes

INTRODUCTION = (
    "What SDR_OS knows of this robot. Correct any figure, try it with "
    "`sdr-os robots check robot.toml`, and train with `--robot robot.toml`."
)
TABLES = ("held", "tool", "gripper", "joints", "coupled", "feet")


def commented_toml(robot: Robot, notes: Notes) -> str:
    lines = _comment(INTRODUCTION)
    for label, remarks in (("Repaired", notes.repairs), ("Warning", notes.warnings)):
        lines += [line for remark in remarks for line in _comment(f"{label}: {remark}")]
    lines += ["", *_keys(robot, explained=True)]
    lines += ["", *_meaning(robot, "held"), tomli_w.dumps({"held": robot.held}).rstrip()]
    for table in ("tool", "gripper"):
        if part := getattr(robot, table):
            lines += ["", *_meaning(robot, table), f"[{table}]", *_keys(part, explained=True)]
    for table in ("joints", "coupled", "feet"):
        for index, row in enumerate(getattr(robot, table)):
            heading = _meaning(robot, table) if index == 0 else []
            lines += ["", *heading, f"[[{table}]]", *_keys(row, explained=index == 0)]
    return "\n".join(lines) + "\n"


def _keys(section: BaseModel, explained: bool) -> Iterator[str]:
    for key, value in section.model_dump(mode="json", exclude_none=True).items():
        if key not in TABLES:
            yield from _meaning(section, key) if explained else ()
            yield f"{key} = {_inline(value)}"


def _inline(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip("\n")


def _meaning(section: BaseModel, key: str) -> list[str]:
    return _comment(type(section).model_fields[key].description or "")


def _comment(text: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.wrap(printable, 100, initial_indent="# ", subsequent_indent="#   ")
