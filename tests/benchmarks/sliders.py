#!/usr/bin/env python3
"""How long the server takes to follow each slider on the node-size study. Uses $RACKCAST_BUILD."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))
from server import PROGRAM, Server  # noqa: E402

STUDY = json.loads(subprocess.check_output([PROGRAM, "examples", "node-size", "--json"]))
CLUSTER = STUDY["cluster"]
# The hardware sliders take each of their stops once, so the hardware is always new to the server.
SLIDERS: dict[str, list[dict[str, Any]]] = {
    "server's price": [{"cost": {"prices": {"server-8x-h100-sxm": usd}}} for usd in range(150_000, 360_000, 10_000)],
    "utilization": [{"cost": {"utilization": percent / 100}} for percent in range(50, 71)],
    "size": [{"cluster": {**CLUSTER, "gpus": gpus}} for gpus in (8, 16, 24, 48, 64, 96, 128, 192, 256)],
    "oversubscription": [
        {"cluster": {**CLUSTER, "fabric": {"oversubscription": f"{ratio}:1"}}} for ratio in (1.5, 2, 3, 4, 6, 8)
    ],
}


def median_ms(ask: Callable[[dict[str, Any]], object], positions: Iterable[dict[str, Any]]) -> float:
    times = []
    for position in positions:
        began = time.perf_counter()
        ask({**STUDY, **position})
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        doors: dict[str, Callable[[dict[str, Any]], object]] = {
            "the page's request": lambda study: server.view(study)["answer"],
            "POST /api/compare": lambda study: server.answer("compare", study),
        }
        for door, ask in doors.items():
            ask(STUDY)
            for slider, positions in SLIDERS.items():
                before = server.cpu_s()
                median = median_ms(ask, positions)
                cpu = 1000 * (server.cpu_s() - before) / len(positions)
                print(f"{door:20} {slider:18} median {median:7.1f} ms   mean CPU {cpu:7.1f} ms")


if __name__ == "__main__":
    main()
