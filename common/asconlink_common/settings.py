"""Settings as dataclasses, filled from flags, then `ASCONLINK_*` variables, then a TOML file.

Each field names its parser with `setting`, so a bad value gives an error that says where it stood.
"""

import dataclasses
import logging
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from asconlink_common.errors import BadInput, reason, too_new, unknown
from asconlink_common.text import decode, narrowed

log = logging.getLogger(__name__)

S = TypeVar("S")
_VARIABLE_PREFIX = "ASCONLINK_"
_MAX_FILE_BYTES = 1 << 20


def setting(parse: Callable[[Any], object], default: object = dataclasses.MISSING, *, secret: bool = False) -> Any:
    """A field of a settings class. `parse` takes a TOML value or a variable's text, and raises `BadInput`."""
    return dataclasses.field(default=default, repr=not secret, metadata={"parse": parse})


def read_text(path: Path, what: str) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"cannot read the {what} {path}: {reason(error)}") from None
    if len(raw) > _MAX_FILE_BYTES:
        raise BadInput(f"{path} is too large to be a {what}")
    return decode(b"".join(narrowed(iter([raw]))))


def read_file(path: Path, what: str, newest_version: int) -> dict[str, Any]:
    """The file's table, without its `version`. A file that has none is of version 1."""
    text = read_text(path, what)
    try:
        table = tomllib.loads(text)
        repr(table)  # fails for a number so long that no error message could show it
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, tomllib.TOMLDecodeError) else "its text cannot be read"
        raise BadInput(f"the {what} {path} is not valid TOML: {cause}") from None
    version = table.pop("version", 1)
    if type(version) is not int or version < 1:
        raise BadInput(f"version in {path} must be a whole number from 1")
    if version > newest_version:
        raise too_new(f"the {what} {path}", version, newest_version)
    return table


def from_table(cls: type[S], table: Mapping[str, object], where: str) -> S:
    return _build(cls, {key: (value, f"{key} in {where}") for key, value in table.items()}, where, {})


def resolve(cls: type[S], table: Mapping[str, object], where: str, flags: Mapping[str, object], scope: str = "") -> S:
    """`flags` are parsed already, and None where they were not given. A `scope` is part of the variables' names."""
    given = {key: (value, f"{key} in {where}") for key, value in table.items()}
    names, prefix = _fields(cls), _VARIABLE_PREFIX + (scope and f"{scope.upper()}_")
    for variable, value in os.environ.items():
        if variable.startswith(prefix) and value:
            name = variable.removeprefix(prefix).lower()
            if name in names:
                given[name] = (value, variable)
            else:
                _warn_of_typo(prefix, name, list(names))
    return _build(cls, given, where, {name: value for name, value in flags.items() if value is not None})


def _warn_of_typo(prefix: str, name: str, names: list[str]) -> None:
    """Only a near miss earns a warning: the variable may be meant for another command."""
    import difflib

    for near in difflib.get_close_matches(name, names, n=1, cutoff=0.75):
        log.warning("ignoring %s (hint: did you mean %s?)", prefix + name.upper(), prefix + near.upper())


def _fields(cls: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(cls)}


def _build(cls: type[S], given: Mapping[str, tuple[object, str]], where: str, flags: Mapping[str, object]) -> S:
    fields, values = _fields(cls), dict(flags)
    for name, (value, origin) in given.items():
        if name not in fields:
            raise unknown("setting", name, fields, where)
        try:
            values.setdefault(name, fields[name].metadata["parse"](value))
        except BadInput as error:
            raise BadInput(f"{origin}: {error.cause}", error.hint) from None
    for name, field in fields.items():
        if name not in values and field.default is dataclasses.MISSING:
            raise BadInput(f"{where} has no {name}")
    return cls(**values)


def to_toml(table: Mapping[str, object]) -> str:
    import tomlkit  # a node needs it only for a new secret

    return tomlkit.dumps(table)


def edited(text: str, key: str, value: str | None, comment: str = "") -> str:
    """A TOML text with one key set or removed. The operator's other lines and comments stay."""
    import tomlkit

    document = tomlkit.parse(text)
    if value is None:
        document.pop(key, None)
    else:
        document[key] = tomlkit.item(value).comment(comment) if comment else value
    return document.as_string()


def parse_text(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise BadInput("expected text in quotes")
    return value


def parse_flag(value: object) -> bool:
    if not (isinstance(value, bool) or value in ("true", "false")):  # a variable is text
        raise BadInput("expected true or false")
    return value in (True, "true")


def list_of(parse: Callable[[Any], S]) -> Callable[[object], tuple[S, ...]]:
    """From a TOML array, or from text with commas."""

    def parse_all(value: object) -> tuple[S, ...]:
        items = value if isinstance(value, list) else parse_text(value).split(",")
        return tuple(parse(parse_text(item).strip()) for item in items)

    return parse_all


def parse_count(value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,17}", str(value).strip()):
        raise BadInput(f"{value!r} is not a whole number from 1")
    return int(str(value))


def parse_size(value: object) -> int:
    """Bytes, from a number with a unit."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmgt]i?b|b|)", str(value).strip().lower(), re.ASCII)
    if not match:
        raise BadInput(f"{value!r} is not a size", "write 500MB, 2GB or 1.5GiB")
    unit: int = (1024 if "i" in match[2] else 1000) ** "bkmgt".index(match[2][:1] or "b")
    return round(float(match[1]) * unit)


def parse_number(value: object, name: str, low: float, high: float) -> float:
    with suppress(ValueError):
        if low <= (number := float(str(value))) <= high:
            return number
    raise BadInput(f"{name} must be a number from {low} to {high}, not {value!r}")
