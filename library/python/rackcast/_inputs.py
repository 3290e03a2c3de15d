"""Python's values as the text that the commands read."""

from __future__ import annotations

import contextlib
import json
import math
import numbers
import os
import reprlib
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Literal, NoReturn, Union

from rackcast._errors import ScenarioError

Path = Union[str, "os.PathLike[str]"]
Source = Union[Path, Mapping[str, Any]]
Settings = Union[Mapping[str, Any], Iterable[str]]
Network = Literal["rates", "queues"]

DEEPEST = 100


def refuse(key: str, value: object, problem: str, remedy: str) -> NoReturn:
    raise ScenarioError(key, reprlib.repr(value), problem, remedy)


def plain(value: Any, key: str = "", depth: int = 0) -> Any:
    """With only JSON's types. NumPy's and pandas' values, paths, ranges and parts of answers all convert."""
    if value is None or isinstance(value, (str, int)):
        return value
    if depth > DEEPEST:
        raise ScenarioError(key.split(".")[0], "", f"it is nested more than {DEEPEST} deep, or holds itself")
    if isinstance(value, float):
        if not math.isfinite(value):
            refuse(key, float(value), "this is not a finite number", "give one, or leave the key out")
        return value
    if isinstance(value, Mapping):
        prefix = key + "." if key else ""
        return {name_of(name, key): plain(value[name], f"{prefix}{name}", depth + 1) for name in value}
    if isinstance(value, (list, tuple, range)):
        return [plain(item, f"{key}[{index}]", depth + 1) for index, item in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, (numbers.Real, Decimal)):
        return plain(float(value), key)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), key, depth + 1)
    refuse(key, value, f"a {type(value).__name__} cannot be part of a scenario", "use numbers, text, lists and dicts")


def name_of(name: object, key: str) -> str:
    if not isinstance(name, (str, numbers.Real)):
        refuse(key, name, "this cannot name a key", "use text")
    return str(name)


def json_of(value: object, key: str = "") -> bytes:
    return json.dumps(plain(value, key)).encode()


def word(key: str, value: object) -> bytes:
    if value is None:
        return b""
    if not isinstance(value, str):
        refuse(key, value, "this is not text", "give a str")
    return value.encode(errors="replace")


def words(key: str, values: object) -> list[bytes]:
    if values is None:
        return []
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [word(key, values)]
    return [word(key, value) for value in values]


def whole(key: str, value: Any, least: int, most: int) -> int:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value == int(value)):
        refuse(key, value, "this is not a value that it takes", f"give a whole number from {least} to {most}")
    return int(value)


def switch(key: str, value: object) -> bool:
    if not isinstance(plain(value, key), bool):
        refuse(key, value, "this is not a value that it takes", "give True or False")
    return bool(value)


def path_of(key: str, value: object, remedy: str = "give a path") -> bytes:
    if not isinstance(value, (str, os.PathLike)):
        refuse(key, value, f"it takes no {type(value).__name__}", remedy)
    try:
        path = os.fsencode(os.path.expanduser(value))
    except ValueError:
        path = b""
    if not path or b"\0" in path:
        refuse(key, value, "no file can have this name", remedy)
    return path


def refuse_overwriting(output: bytes, sources: Iterable[object]) -> None:
    for source in sources:
        with contextlib.suppress(OSError):  # one of the two is no file
            if isinstance(source, (str, os.PathLike)) and os.path.samefile(path_of("files", source), output):
                raise ScenarioError("output", os.fsdecode(output), "it is also an input", "choose another name")


def text_of(source: object) -> bytes | None:
    """What a source holds, unless it only names a file."""
    if isinstance(source, Mapping):
        return json_of(source)
    if isinstance(source, str) and ("\n" in source or source.lstrip().startswith("{")):
        return word("source", source)
    return None


def settings_of(settings: Settings | None) -> list[bytes]:
    if isinstance(settings, Mapping):
        return [word("set", key) + b"=" + json_of(settings[key], key) for key in settings]
    return words("set", settings)


def each_source(sources: Iterable[Any]) -> list[Any]:
    """Several may be given one by one, or as a list."""
    listed = []
    for source in sources:
        is_one = isinstance(source, (str, bytes, Mapping)) or not isinstance(source, Iterable)
        listed += [source] if is_one else list(source)
    return listed
