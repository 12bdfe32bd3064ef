"""Settings as a person types or pastes them into a form, and refusals in the form's own words."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import get_args

from sdr_os.api import InputError, Settings
from sdr_os.api.robot import Sensor
from sdr_os.config.resolve import setting_names
from sdr_os.plugins.registry import installed
from sdr_os.training import backends

OPEN_SETTINGS = (
    "training",
    "network",
    "ppo",
    "rewards",
    "randomisation",
    "command_range",
    "threads",
    "device",
)
"""The settings and groups of settings that cannot name a file."""
FIELDS = ("task", "robot", "motion", "fps", "backend", "engine", "learner", "seed", "steps", "name")
FLAG = re.compile(rf"(?<!\S)--({'|'.join((*FIELDS, 'device'))})\b")
SOURCE = "the form"
QUOTES = "'\"`\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb"
DASHES = "\u2010\u2011\u2012\u2013\u2014\u2212"
PLAIN = str.maketrans(DASHES, "-" * len(DASHES), QUOTES + "\u200b\ufeff")


def check_spelling(key: str, value: str, rewards: Iterable[str]) -> None:
    """`rewards` are the names of the task's terms."""
    line = f"{key}={value}"
    if odd := next((c for c in line if c in QUOTES or not " " <= c <= "~"), None):
        raise _odd_character(line, odd)
    known, offered = setting_names(Settings), _offered(rewards)
    if key in offered:
        return
    if members := _within(key, offered):
        raise InputError(f"'{key}' is a group of settings.", f"Choose among {', '.join(members)}.")
    if key in FIELDS:
        raise InputError(f"'{key}' cannot be set among the settings.", "It has a field of its own.")
    if key in known or key.partition(".")[0] in installed().sections:
        raise InputError(
            f"'{key}' cannot be set from here.",
            f"Choose among {', '.join(OPEN_SETTINGS)}, or use the command line.",
        )
    ending = f".{key.rpartition('.')[2].lower()}"
    nearest = [name for name in offered if name.endswith(ending)]
    # A long name that they share would make any two of a group look alike.
    siblings = {x.rpartition(".")[2]: x for x in _within(key.rpartition(".")[0], offered)}
    nearest += [siblings[x] for x in get_close_matches(ending[1:], siblings, n=1)]
    nearest += get_close_matches(key.lower(), offered, n=1)
    group = _within(key.partition(".")[0], offered)
    choices = f"Choose among {', '.join(group or OPEN_SETTINGS)}."
    raise InputError(
        f"unknown setting '{key}'.", f"Did you mean '{nearest[0]}'?" if nearest else choices
    )


def without_flags(text: str) -> str:
    """A flag of `train` becomes the setting that it stands for. A whole command stays as it is."""
    return text if "sdr-os " in text else FLAG.sub(r"\1", text)


@contextmanager
def in_the_forms_words(upload: str | None = None) -> Iterator[None]:
    """Refusals name no flags, and the terminal is not told which backend a mere check chose.

    The file `upload` goes by its name alone.
    """

    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    backends.logger.addFilter(is_warning)
    try:
        yield
    except InputError as error:
        cause = without_flags(error.cause.replace(f" ({SOURCE})", ""))
        cause = cause.replace(upload, Path(upload).name) if upload else cause
        raise InputError(cause, without_flags(error.fix)) from error
    finally:
        backends.logger.removeFilter(is_warning)


def _offered(rewards: Iterable[str]) -> list[str]:
    tables = {"rewards": rewards, "randomisation.noise": get_args(Sensor)}
    names = [name for name in setting_names(Settings) if name.partition(".")[0] in OPEN_SETTINGS]
    entries = [f"{table}.{entry}" for table, entries in tables.items() for entry in entries]
    return [name for name in names if name not in tables] + entries


def _within(group: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(f"{group}.")]


def _odd_character(line: str, odd: str) -> InputError:
    plain = unicodedata.normalize("NFKC", line.translate(PLAIN))
    if odd in QUOTES:
        what = "quotation marks"
    elif odd in DASHES:
        what = "a typographic minus or dash"
    else:
        what = f"the character {unicodedata.name(odd, f'U+{ord(odd):04X}').lower()}"
    is_mended = plain.isascii() and plain.isprintable()
    return InputError(f"{line} has {what}.", f"Write {plain}" if is_mended else "Type it anew.")
