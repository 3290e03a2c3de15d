"""What a user's program can see of a call to Rackcast. A release and today's build are observed in the same way."""

import csv
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Types = dict[str, set[str]]

# Saved scenarios are read back key by key, and the other two are named by the user's own input.
NOT_ENTERED = re.compile(r"(^|\.)(scenario|settings|groups)$")


def environment(folder: Path) -> dict[str, str]:
    return {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}


def call(program: Path, folder: Path, line: str) -> "subprocess.CompletedProcess[str]":
    """The line may end in `< FILE`."""
    words, _, piped = line.partition(" < ")
    return subprocess.run(
        [str(program), *shlex.split(words)],
        cwd=folder,
        env=environment(folder),
        input=(folder / piped).read_text("utf-8") if piped else "",
        capture_output=True,
        encoding="utf-8",
        timeout=900,
        check=False,
    )


def load(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def walk(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every value with its path, in which all the items of a list are `[]`."""
    yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from walk(member, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from walk(item, path + "[]")


def values_at(document: Any, path: str) -> list[Any]:
    return [value for place, value in walk(document) if place == path]


def add_types(types: Types, value: Any, path: str = "") -> None:
    names = {dict: "object", list: "list", str: "text", bool: "flag", int: "number", float: "number"}
    types.setdefault(path, set()).add(names.get(type(value), "null"))
    if isinstance(value, dict) and not NOT_ENTERED.search(path):
        for key, member in value.items():
            add_types(types, member, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            add_types(types, item, path + "[]")


def take_written(folder: Path, keys: dict[str, Types]) -> list[str]:
    """The reports, profiles and traces that a call has left. They are removed, so that each call must write its own."""
    paths = [path for name in ("report.html", "timeline.json", "fitted.json", "again.*") for path in folder.glob(name)]
    names = sorted(path.name for path in paths if path.stat().st_size > 0)
    if "timeline.json" in names:
        add_types(keys.setdefault("timeline", {}), load(folder / "timeline.json"))
    for path in paths:
        path.unlink()
    return names


def columns_of(table: str) -> list[str]:
    return next(csv.reader(table.splitlines()), [])


def add_schema_forms(forms: Types, schema: dict[str, Any], path: str = "") -> None:
    """The types and the choices that each key of a scenario takes."""
    taken = forms.setdefault(path, set())
    kinds = schema.get("type", [])
    taken.update([kinds] if isinstance(kinds, str) else kinds)
    taken.update(json.dumps(choice) for choice in schema.get("enum", []))
    for other in schema.get("anyOf", []):
        add_schema_forms(forms, other, path)
    for key, member in schema.get("properties", {}).items():
        add_schema_forms(forms, member, f"{path}.{key}" if path else key)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            add_schema_forms(forms, schema[key], path + "[]")


def catalog_names(program: Path, folder: Path) -> dict[str, list[str]]:
    """Names and aliases, by section."""
    examples = json.loads(call(program, folder, "examples --json").stdout)["examples"]
    names = {"examples": [example["name"] for example in examples]}
    for entry in json.loads(call(program, folder, "catalog --json").stdout)["entries"]:
        names.setdefault(entry["section"], []).extend([entry["name"], *entry.get("aliases", [])])
    return names
