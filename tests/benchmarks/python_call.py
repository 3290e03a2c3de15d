#!/usr/bin/env python3
"""What a call from Python costs beyond the library's. Run it after tools/test, with the build's Python."""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RACKCAST_BUILD", ROOT / "build")).resolve()
ROUNDS, CALLS = 10, 40


def library_ms() -> list[float]:
    command = [str(BUILD / "rackcast_benchmarks"), "--benchmark_filter=library_call", "--benchmark_format=json"]
    runs = json.loads(subprocess.check_output(command, cwd=ROOT, stderr=subprocess.DEVNULL))["benchmarks"]
    return [run["real_time"] for run in runs if run["run_type"] == "iteration"]


def python_ms(call: Callable[[], object]) -> list[float]:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1000)
    return times


def main() -> None:
    sys.path.insert(0, str(BUILD / "python"))
    rackcast = importlib.import_module("rackcast")
    scenario = json.loads((ROOT / "tests/benchmarks/gpt3-175b.json").read_text())
    ways: dict[str, Callable[[], list[float]]] = {
        "The library, from text": library_ms,
        "Python, from a dict": lambda: python_ms(lambda: rackcast.run(scenario)),
        "The same, and a key read": lambda: python_ms(lambda: rackcast.run(scenario).cost.usd_per_hour),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):  # in turns, so that a busy spell slows all alike
        for name, measure in ways.items():
            times[name] += measure()
    base = next(iter(times.values()))
    for name, taken in times.items():
        median, least = statistics.median(taken), min(taken)
        print(
            f"{name:26} median {median:.2f} ms ({median - statistics.median(base):+.2f}), "
            f"least {least:.2f} ms ({least - min(base):+.2f})"
        )


if __name__ == "__main__":
    main()
