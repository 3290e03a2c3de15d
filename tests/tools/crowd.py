"""Twenty clients at once, some of which hang up midway. Usage: crowd.py [SECONDS]"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from server import PROGRAM, Server

CLIENTS = 20


@dataclass
class Outcome:
    counts: Counter[str]
    resident_mb: list[float]  # after each tenth of the time
    files_left_open: int
    status: int


def study(nodes: int, years: int, seed: int) -> dict[str, Any]:
    return {
        "name": "crowd",
        "seed": seed,
        "workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 64, "plan": {"micro_batch": "auto"}},
        "cluster": {"nodes": nodes, "node": "dgx-h100"},
        "cost": {"years": years},
        "variants": {"InfiniBand": {}, "RoCE": {"cluster": {"fabric": "roce"}}},
    }


def printed(scenario: dict[str, Any]) -> str:
    words = [str(PROGRAM), "compare", "-", "--json"]
    return subprocess.run(words, input=json.dumps(scenario), capture_output=True, text=True, check=True).stdout


def client(server: Server, known: list[tuple[dict[str, Any], str]], until: float, seed: int) -> Counter[str]:
    draw = random.Random(seed)
    counts: Counter[str] = Counter()
    while time.monotonic() < until:
        habit = draw.random()
        # A seed never seen before must be simulated, and pushes something else out of the server's memory.
        novel = study(2, 4, draw.randrange(2**40))
        if habit < 0.3:
            with server.begin("compare", novel, draw.choice([0.1, 0.7, 1, 1])):
                time.sleep(draw.random() / 50)
            counts["hung up"] += 1
        elif habit < 0.6:
            answer = json.loads(server.answer("compare", novel))
            counts["right" if answer["results"][1]["scenario"]["seed"] == novel["seed"] else "wrong"] += 1
        else:
            scenario, expected = draw.choice(known)
            counts["right" if server.answer("compare", scenario) == expected else "wrong"] += 1
    return counts


def run(seconds: float, warm_up: int = 0) -> Outcome:
    """`warm_up` studies go first, so that the store of simulations is full and any further growth is a leak."""
    scenarios = [study(nodes, years, 1) for nodes in (2, 4) for years in (3, 5)]
    known = [(scenario, printed(scenario)) for scenario in scenarios]
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, ThreadPoolExecutor(CLIENTS) as pool:
        files = server.open_files()
        list(pool.map(lambda seed: server.answer("compare", study(2, 4, seed)), range(warm_up)))
        until = time.monotonic() + seconds
        clients = [pool.submit(client, server, known, until, seed) for seed in range(CLIENTS)]
        resident = []
        for _ in range(10):
            time.sleep(seconds / 10)
            resident.append(round(server.resident_mb(), 1))
        counts = sum((each.result() for each in clients), Counter[str]())
        patience = time.monotonic() + 20
        while server.open_files() > files and time.monotonic() < patience:
            time.sleep(0.1)
        return Outcome(counts, resident, server.open_files() - files, server.stop())


if __name__ == "__main__":
    outcome = run(float(sys.argv[1]) if len(sys.argv) > 1 else 60, warm_up=400)
    print(outcome)
    grew = outcome.resident_mb[-1] > 1.1 * outcome.resident_mb[1]
    sys.exit(1 if outcome.counts["wrong"] or outcome.files_left_open or outcome.status or grew else 0)
