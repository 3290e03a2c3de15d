"""Holds the queues model to a packet simulator, and rates to queues. Run it by itself to see the figures."""

import random
import statistics
import unittest
from typing import Any

from program import ROOT, ProgramTest


def drawn_collective(draw: random.Random) -> dict[str, Any]:
    operation = draw.choice(["all_reduce", "all_gather", "reduce_scatter", "all_to_all", "permutation"])
    # An all-to-all has a flow for each pair of ranks, so a large one takes long on queues.
    nodes, gpus = (8, 4) if operation == "all_to_all" else (draw.choice([8, 12, 16]), 8)
    return {
        "seed": draw.randrange(1, 1000),
        "workload": {
            "kind": "collective",
            "operation": operation,
            "sizes": [draw.choice(["32 MiB", "128 MiB", "512 MiB", "2 GiB"])],
        },
        "cluster": {
            "nodes": nodes,
            "node": {"gpu": "h100-sxm", "gpus": gpus},
            "placement": draw.choice(["packed", "scattered"]),
            "fabric": {
                "technology": "roce",
                "routing": draw.choice(["ecmp", "adaptive"]),
                "queue_pairs": draw.choice([1, 2, 4]),
                "oversubscription": draw.choice([1, 2, 4]),
                "rail_optimized": draw.choice([True, False]),
                "nics_per_leaf": draw.choice([8, 16]),
            },
        },
    }


class QueuesAccuracy(ProgramTest):
    def test_flows_finish_when_the_packets_do(self) -> None:
        report = self.result("validate", str(ROOT / "tests/fixtures/packets.jsonl"))
        found = {row["figure"]: row for row in report["summary"] if row["scored"]}
        self.assertEqual(found["finish"]["count"], 102)
        self.assertLessEqual(found["finish"]["median_error"], 0.02)
        self.assertLessEqual(found["finish"]["p90_error"], 0.08)
        self.assertLessEqual(found["victims_finish"]["median_error"], 0.10)

        # Half of the victims meet no pause, and could carry the median by themselves.
        on_rates = self.result("validate", str(ROOT / "tests/fixtures/packets.jsonl"), "--network", "rates")
        errors = [
            abs(figure["error"])
            for record, fair in zip(report["records"], on_rates["records"])
            for figure, fair_figure in zip(record["figures"], fair["figures"])
            if record["grade"] == "B" and figure["figure"] == "victims_finish_s" and fair_figure["error"] < -0.2
        ]
        print(
            f"\n{len(errors)} victims that pauses hit: median {statistics.median(errors):.1%}, worst {max(errors):.1%}"
        )
        self.assertGreater(len(errors), 10)
        self.assertLessEqual(statistics.median(errors), 0.10)

    def test_rates_follow_queues_on_contended_collectives(self) -> None:
        draw = random.Random(15)
        ideal = ["--set", "cluster.fabric.routing=adaptive", "--set", "cluster.fabric.oversubscription=1"]
        errors: dict[str, list[float]] = {"adaptive": [], "ecmp": []}
        while sum(map(len, errors.values())) < 50:
            scenario = drawn_collective(draw)
            file = self.save(scenario)
            on_rates = self.result("run", file)
            rates = on_rates["points"][0]["time_s"]
            # Contended: the fabric costs it a tenth or more.
            if rates < 1.1 * self.result("run", file, *ideal)["points"][0]["time_s"]:
                continue
            queues = self.result("run", file, "--network", "queues")["points"][0]["time_s"]
            errors[scenario["cluster"]["fabric"]["routing"]].append(abs(rates / queues - 1))
            warned = any("--network queues" in warning for warning in on_rates["warnings"])
            if abs(rates / queues - 1) > 0.05:
                self.assertTrue(warned, scenario)
            if scenario["cluster"]["fabric"]["routing"] == "adaptive":
                self.assertFalse(warned, scenario)
        errors["all"] = errors["adaptive"] + errors["ecmp"]
        for name, some in errors.items():
            print(f"\n{name}: {len(some)} collectives, median {statistics.median(some):.1%}, worst {max(some):.1%}")
        self.assertLessEqual(statistics.median(errors["all"]), 0.05)


if __name__ == "__main__":
    unittest.main()
