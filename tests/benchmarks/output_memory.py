#!/usr/bin/env python3
"""The peak memory of `sweep --csv` and of `export`, each at two sizes of output, for each program that is named."""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    units: int  # points or nodes
    peak_bytes: int
    cpu_s: float


def measure(program: Path, folder: Path, scenario: object, *words: str) -> tuple[Path, int, float]:
    """What the program printed, its peak memory and its CPU time. GNU time is small, so it adds nothing to the peak."""
    (folder / "job.json").write_text(json.dumps(scenario), encoding="utf-8")
    printed, usage = folder / "printed", folder / "usage"
    command = ["/usr/bin/time", "-o", str(usage), "-f", "%M %U %S", str(program), words[0], "job.json", *words[1:]]
    with printed.open("wb") as output:
        subprocess.run(
            command, cwd=folder, env={**os.environ, "XDG_CACHE_HOME": str(folder)}, stdout=output, check=True
        )
    kibibytes, user_s, system_s = usage.read_text(encoding="utf-8").split()
    return printed, 1024 * int(kibibytes), float(user_s) + float(system_s)


def sweep(program: Path, folder: Path, points: int) -> Run:
    scenario = {
        "workload": {
            "model": "gpt2",
            "sequence_length": 1024,
            "global_batch": 8,
            "tokens": 1e10,
            "plan": {"tensor": 1, "pipeline": 1, "micro_batch": 1, "zero": 0},
        },
        "cluster": {"nodes": 1, "node": "dgx-h100"},
        "sweep": {"seed": list(range(1, points // 100 + 1)), "workload.tokens": [1e9 * n for n in range(1, 101)]},
    }
    printed, peak, cpu_s = measure(program, folder, scenario, "sweep", "--csv")
    with printed.open("rb") as rows:
        return Run(sum(1 for _ in rows) - 1, peak, cpu_s)


def export(program: Path, folder: Path, sequences: int) -> Run:
    scenario = {
        "workload": {
            "model": "llama-3.1-70b",
            "sequence_length": 4096,
            "global_batch": sequences,
            "plan": {"tensor": 8, "pipeline": 4, "micro_batch": 1, "zero": 1},
        },
        "cluster": {"nodes": 16, "node": "dgx-h100"},
    }
    printed, peak, cpu_s = measure(program, folder, scenario, "export", "-o", "step", "--json")
    return Run(json.loads(printed.read_bytes())["nodes"], peak, cpu_s)


def report(title: str, unit: str, work: Callable[[Path, Path, int], Run], program: Path, sizes: list[int]) -> None:
    runs = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            run = work(program.resolve(), Path(folder), size)
        runs.append(run)
        print(f"  {title:12} {run.units:>10,} {unit}s: {run.peak_bytes / 2**20:7.1f} MiB, {run.cpu_s:6.1f} s of CPU")
    growth = (runs[1].peak_bytes - runs[0].peak_bytes) / (runs[1].units - runs[0].units)
    print(f"  {title:12} grows by {growth:,.1f} B a {unit}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=Path, help="such as an older rackcast and build/rackcast")
    parser.add_argument("--points", nargs=2, type=int, default=[10_000, 100_000], help="of the sweep; multiples of 100")
    parser.add_argument("--sequences", nargs=2, type=int, default=[32, 320], help="in the exported step")
    options = parser.parse_args()
    for program in options.programs:
        print(program)
        report("sweep --csv", "point", sweep, program, options.points)
        report("export", "node", export, program, options.sequences)


if __name__ == "__main__":
    main()
