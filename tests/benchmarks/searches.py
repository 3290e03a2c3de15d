#!/usr/bin/env python3
"""Times the searches of an older program and of this one, as whole processes and in turns, and prints their ratios."""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
GPT3 = str(HERE / "gpt3-175b.json")
PLAIN = str(HERE / "plain-search.json")
SCATTERED = ["cluster.gpus=2048", "workload.gpus=512", "cluster.placement=scattered"]
DEEPSEEK = ["cluster.gpus=2048", "workload.model=deepseek-v3", "workload.sequence_length=4096"]
HARD_SEARCHES = {
    "One GPU at 40% of its speed": ["cluster.stragglers.slow_gpu_speed=0.4"],
    "One link at 1% of its speed": [*SCATTERED, "cluster.node=dgx-h200", "cluster.stragglers.slow_link_speed=0.01"],
    "Scattered, on RoCE": [*SCATTERED, "cluster.fabric.technology=roce"],
    "DeepSeek-V3 on 2,048 GPUs": [*DEEPSEEK, "workload.global_batch=16384"],
    # This batch does not divide among the GPUs, so two further searches look for a better one.
    "The same, with nearby batches": [*DEEPSEEK, "workload.global_batch=15360"],
}


@dataclass
class Timing:
    wall_s: float = float("inf")
    cpu_s: float = float("inf")


def with_sets(words: list[str], settings: list[str]) -> list[str]:
    return words + [word for setting in settings for word in ("--set", setting)]


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def least_times(commands: list[list[str]], runs: int) -> list[Timing]:
    """The commands take turns, so that a busy moment does not fall on one alone."""
    timings = [Timing() for _ in commands]
    for _ in range(runs):
        for command, least in zip(commands, timings):
            start, start_cpu = time.perf_counter(), children_cpu_s()
            subprocess.run([*command, "--json"], stdout=subprocess.DEVNULL, check=True)
            least.wall_s = min(least.wall_s, time.perf_counter() - start)
            least.cpu_s = min(least.cpu_s, children_cpu_s() - start_cpu)
    return timings


def print_row(title: str, first: Timing, second: Timing) -> None:
    ratios = f"{first.wall_s / second.wall_s:7.2f} {first.cpu_s / second.cpu_s:7.2f}"
    print(f"{title:44} {first.wall_s:8.3f} s {second.wall_s:8.3f} s {ratios}", flush=True)


def print_heading(title: str, first: str, second: str) -> None:
    print(f"\n{title:44} {first:>10} {second:>10} {'Ratio':>7} {'In CPU':>7}")


def same_clusters(older: str) -> dict[str, Any]:
    """`design budget` as a sweep over the older program's clusters. Neither program may then leave any of them out."""
    results = json.loads(subprocess.check_output([older, "design", "budget", "--json"]))["results"]
    variants: dict[str, Any] = {}
    for result in results:
        for key, value in result["point"]["settings"].items():
            *parents, leaf = key.split(".")
            place = variants.setdefault(result["name"], {})
            for parent in parents:
                place = place.setdefault(parent, {})
            place[leaf] = value
    job = {"model": "llama-3.1-70b", "sequence_length": 8192, "global_batch": 1920, "tokens": "1T"}
    return {"workload": job, "sweep": {"seed": [1]}, "variants": variants}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", help="the older program")
    parser.add_argument("newer", help="this one, such as build/rackcast")
    parser.add_argument("--runs", type=int, default=3, help="of each search; the quickest counts")
    asked = parser.parse_args()

    def compare(title: str, words: list[str], runs: int) -> None:
        print_row(title, *least_times([[asked.older, *words], [asked.newer, *words]], runs))

    print_heading("Times as fast as the older program", "Older", "Newer")
    compare("GPT-3 175B, one step", ["run", GPT3], 20 * asked.runs)
    compare("GPT-3 175B, plan", with_sets(["plan", GPT3], ["workload.plan=auto"]), asked.runs)
    clusters = same_clusters(asked.older)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "clusters.json"
        file.write_text(json.dumps(clusters))
        compare(f"design, over the same {len(clusters['variants'])} clusters", ["design", str(file)], asked.runs)
    compare("design budget, each over its own range", ["design", "budget"], asked.runs)

    for command in ("run", "plan"):
        print_heading(f"Times as long as the plain search, in `{command}`", "Hard", "Plain")
        plain = [asked.newer, command, PLAIN]
        for title, settings in HARD_SEARCHES.items():
            print_row(title, *least_times([with_sets(plain, settings), plain], asked.runs))


if __name__ == "__main__":
    main()
