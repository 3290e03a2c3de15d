#!/usr/bin/env python3
"""Times a 1 GiB ring all-reduce in SimGrid and in Rackcast, whole process against whole process."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
RACKCAST_RUNS = 21


def timed(command: list[str]) -> tuple[str, float]:
    """The command's output, and its user and system CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build", help="the build folder")
    parser.add_argument("--ranks", type=int, default=1024, help="a multiple of 32")
    options = parser.parse_args()
    build = ["cmake", "--build", str(options.build), "--target", "rackcast", "simgrid_ring"]
    if subprocess.run(build, check=False, stdout=sys.stderr).returncode != 0:
        sys.exit("Install SimGrid (Debian: libsimgrid-dev), and configure the build again.")

    output, simgrid_cpu = timed([str(options.build / "simgrid_ring"), str(options.ranks), "--log=root.thres:error"])
    print(f"SimGrid:  predicts {float(output) * 1e3:.2f} ms, in {simgrid_cpu:.2f} s of CPU")
    command = [str(options.build / "rackcast"), "run", str(HERE / "ring.json"), "--json"]
    runs = [timed([*command, "--set", f"cluster.nodes={options.ranks}"]) for _ in range(RACKCAST_RUNS)]
    cpu = statistics.median(seconds for _, seconds in runs)
    predicted = json.loads(runs[0][0])["points"][0]["time_s"]
    print(f"Rackcast: predicts {predicted * 1e3:.2f} ms, in {cpu * 1e3:.1f} ms of CPU (median of {RACKCAST_RUNS} runs)")
    print(f"Rackcast takes 1/{simgrid_cpu / cpu:.0f} of SimGrid's CPU time.")


if __name__ == "__main__":
    main()
