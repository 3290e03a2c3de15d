#!/usr/bin/env python3
"""Fits the shipped profile to the built-in measurements, and writes its table in docs/parameters.md."""

import itertools
import json
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/parameters.md"
TABLES_FOLLOW = "<!-- tools/refit.py writes what follows. -->\n"
HEADER = "| Parameter | Value | Unit | Prior | Bounds | Fitted to | Meaning |\n|---|---|---|---|---|---|---|\n"


def row(parameter: dict[str, Any]) -> str:
    source = parameter["fitted_to"] + ("" if parameter["scored"] else ", grade C")
    return ("| `{name}` | {after:g} | {unit} | {before:g} | {low:g} to {high:g} | {source} | {meaning} |\n").format(
        source=source, **parameter
    )


def write_tables(parameters: list[dict[str, Any]]) -> None:
    def group(parameter: dict[str, Any]) -> str:
        return str(parameter["name"].split(".")[0])

    text = PAGE.read_text(encoding="utf-8").split(TABLES_FOLLOW)[0] + TABLES_FOLLOW
    for name, members in itertools.groupby(sorted(parameters, key=group), group):
        text += f"\n## `{name}`\n\n{HEADER}" + "".join(map(row, members))
    PAGE.write_text(text, encoding="utf-8")


def main() -> None:
    command = ["tools/run", "calibrate", "--from-priors", "-o", "scenarios/catalog/profile.json", "--json"]
    report = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    write_tables(json.loads(report)["parameters"])


if __name__ == "__main__":
    main()
