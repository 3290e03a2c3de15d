#!/usr/bin/env python3
"""Times one training step, one ring all-reduce and one serving run in two builds, as whole processes.

The two programs take turns, so that a noisy machine slows both alike. Each figure is the median of the CPU times.
"""

import argparse
import resource
import statistics
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Each with its scenario and its number of runs.
CASES = {
    "One GPT-3 175B step": (HERE / "gpt3-175b.json", 201),
    "The ring beside SimGrid": (HERE.parent / "simgrid/ring.json", 201),
    "Serving 300,000 requests": (HERE / "serving.json", 9),
}


def cpu_seconds(program: Path, scenario: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([program, "run", scenario, "--json"], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, metavar="OLD_PROGRAM")
    parser.add_argument("new", type=Path, metavar="NEW_PROGRAM")
    options = parser.parse_args()
    programs = [options.old.resolve(), options.new.resolve()]
    for program in programs:
        if not program.is_file():
            parser.error(f"there is no program {program}")
    print(f"{'':26}{'Old ms':>9}{'New ms':>9}{'Ratio':>7}")
    for title, (scenario, runs) in CASES.items():
        turns = [[cpu_seconds(program, scenario) for program in programs] for _ in range(runs)]
        old, new = (statistics.median(times) for times in zip(*turns))
        print(f"{title:26}{old * 1e3:9.1f}{new * 1e3:9.1f}{new / old:7.2f}", flush=True)


if __name__ == "__main__":
    main()
