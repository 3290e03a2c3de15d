"""Bare flows, and the choice between rates and queues, as a user meets them."""

import copy
import csv
import io
import json
import unittest
from typing import Any

from program import COLLECTIVE, PIPELINE, SERVING, ProgramTest, training

# Four leaves of four NICs under two spines. Every cable carries 50 GB/s, and a cable and a switch take 0.5 us each.
CLUSTER: dict[str, Any] = {
    "nodes": 16,
    "node": {"gpu": "h100-sxm", "gpus": 1, "nics": 1, "nic_rate": "400 Gb/s"},
    "fabric": {
        "technology": "roce",
        "routing": "ecmp",
        "queue_pairs": 1,
        "pause_threshold": "200 KB",
        "switch_latency": "500 ns",
        "cable_latency": "500 ns",
        "payload_share": 1,
        "topology": {
            "switches": [*({"name": f"leaf{n}", "nodes": 4} for n in range(4)), {"name": "s0"}, {"name": "s1"}],
            "links": [{"from": f"leaf{n}", "to": spine, "cables": 1} for n in range(4) for spine in ("s0", "s1")],
        },
    },
}


def flows(*listed: tuple[int, int, str, str], **more: Any) -> dict[str, Any]:
    each = [{"from": a, "to": b, "size": size, **({"via": via} if via else {})} for a, b, size, via in listed]
    return copy.deepcopy({"workload": {"kind": "flows", "flows": each, **more}, "cluster": CLUSTER})


# Four senders share NIC 0. The last flow meets the first on two links, and goes to another NIC.
INCAST = [(4, 0, "50 MB", "s0"), (1, 0, "50 MB", ""), (2, 0, "50 MB", ""), (3, 0, "50 MB", ""), (5, 1, "5 MB", "s0")]


class Flows(ProgramTest):
    def finishes_us(self, scenario: dict[str, Any], *flags: str) -> list[float]:
        result = self.result("run", self.save(scenario), *flags)
        times = [flow["finish_s"] for flow in result["flows"]]
        self.assertEqual(result["finish_s"], max(times))
        return [time * 1e6 for time in times]

    def test_a_flow_takes_its_bytes_and_its_path(self) -> None:
        for network in ("rates", "queues"):
            far, near = self.finishes_us(flows((0, 4, "8 MB", ""), (8, 9, "1 MB", "")), "--network", network)
            self.assertAlmostEqual(far, 160 + 3.5, delta=0.01)
            self.assertAlmostEqual(near, 20 + 1.5, delta=0.01)
            # 70 KB in each round trip of 7 us is 10 GB/s.
            (held,) = self.finishes_us(flows((0, 4, "8 MB", ""), window="70 KB"), "--network", network)
            self.assertAlmostEqual(held, 800 + 3.5, delta=0.01)

    def test_via_decides_who_collides(self) -> None:
        for routing in ("ecmp", "adaptive"):
            flags = ("--set", f"cluster.fabric.routing={routing}")
            apart = self.finishes_us(flows((0, 4, "8 MB", "s0"), (1, 5, "8 MB", "s1")), *flags)
            together = self.finishes_us(flows((0, 4, "8 MB", "s1"), (1, 5, "8 MB", "s1")), *flags)
            self.assertAlmostEqual(max(apart), 163.5, delta=0.01)
            self.assertAlmostEqual(max(together), 323.5, delta=1)

    def test_pauses_are_reported_with_their_source(self) -> None:
        file = self.save(flows(*INCAST))
        result = self.result("run", file)
        # Its fair share is the 37.5 GB/s that flow 0 leaves. Behind flow 0 it gets about that flow's 12.5.
        victim = result["flows"][4]
        self.assertAlmostEqual(victim["fair_finish_s"] * 1e6, 133.3 + 3.5, delta=0.1)
        self.assertAlmostEqual(victim["finish_s"] * 1e6, 400, delta=40)
        # The victim overfills its uplink together with flow 0 at first, so it may have a little of the blame.
        blame = {source["traffic"]: source["share"] for source in result["pauses"]["set_off_by"]}
        self.assertGreater(sum(blame[f"flow {n}"] for n in range(4)), 0.95)
        text = self.answer("run", file, "--html", "report.html")
        self.assert_readable(text)
        self.assertIn("They were set off by flow", " ".join(text.split()))
        self.assertIn("Flows finished against time", self.read("report.html"))
        rows = list(csv.DictReader(io.StringIO(self.answer("run", file, "--csv"))))
        self.assertAlmostEqual(float(rows[4]["finish_s"]) / victim["finish_s"], 1, delta=1e-4)

    def test_per_flow_control_and_a_higher_threshold_spare_the_victim(self) -> None:
        fair = self.finishes_us(flows(*INCAST), "--set", "cluster.fabric.flow_control=per-flow")
        self.assertAlmostEqual(fair[4], 136.8, delta=0.1)
        # With no pause it shares its link equally: 5 MB at 25 GB/s.
        deep = self.finishes_us(flows(*INCAST), "--set", "cluster.fabric.pause_threshold=100 MB")
        self.assertAlmostEqual(deep[4], 203.5, delta=2)

    def test_rates_warn_of_an_incast_only_where_it_can_pause(self) -> None:
        def warned(scenario: dict[str, Any], *flags: str) -> bool:
            return "--network queues" in str(
                self.result("run", self.save(scenario), "--network", "rates", *flags)["warnings"]
            )

        self.assertTrue(warned(flows(*INCAST)))
        self.assertFalse(warned(flows(*INCAST, window="50 KB")))
        self.assertFalse(warned(flows(*INCAST), "--set", "cluster.fabric.flow_control=per-flow"))
        self.assertFalse(warned(flows((0, 4, "8 MB", ""))))

    def test_compare_and_sweep_take_flows(self) -> None:
        pair = flows((0, 4, "8 MB", ""))
        variants = {"Fast": {}, "Slow": {"cluster": {"node": {"nic_rate": "100 Gb/s"}}}}
        file = self.save({**pair, "variants": variants})
        self.assertEqual(self.result("compare", file)["verdict"]["fastest"], "Fast")
        self.assert_readable(self.answer("compare", file))
        file = self.save({**flows((0, 4, "8 MB", "")), "sweep": {"workload.window": ["70 KB", "140 KB"]}})
        rows = csv.DictReader(io.StringIO(self.answer("sweep", file, "--csv")))
        self.assertEqual([round(float(row["finish_s"]) * 1e7) for row in rows], [8035, 4035])
        self.assertIn("--network", self.answer("sweep", file, "--slurm", "2", "--network", "rates"))

    def test_bad_flows_are_refused(self) -> None:
        for scenario, phrases in (
            (flows((0, 16, "1 MB", "")), ["flows.0.to", "use 0 to 15"]),
            (flows((3, 3, "1 MB", "")), ["it is the sender"]),
            (flows((0, 4, "1 MB", "spine")), ["flows.0.via", "no switch has this name"]),
            (flows((0, 4, "1 MB", "leaf3")), ["flows.0.via", "no shortest path"]),
            (flows((0, 4, "0 B", "")), ["flows.0.size"]),
            (flows(), ["it is empty"]),
            ({**flows((0, 4, "1 MB", "s0")), "cluster": COLLECTIVE["cluster"]}, ["drawn topology"]),
            ({**flows((0, 4, "1 MB", "")), "cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}}}, ["no fabric"]),
        ):
            self.assert_refused(["run", self.save(scenario)], *phrases)

    def test_records_of_flows_are_scored_and_not_fitted(self) -> None:
        record = {"scenario": flows((0, 4, "8 MB", ""), (8, 9, "1 MB", "")), "victims": [1]}
        file = self.save({**record, "measured": {"finish_s": 163.5e-6, "victims_finish_s": 43e-6}}, "runs.json")
        figures = self.result("validate", file)["records"][0]["figures"]
        self.assertEqual([round(figure["error"], 3) for figure in figures], [0, -0.5])
        self.assert_refused(["calibrate", file, "-o", "profile.json"], "no parameter to fit")
        file = self.save({**record, "victims": [2], "measured": {"victims_finish_s": 1}}, "runs.json")
        self.assert_refused(["validate", file], "victims", "no such flow")


class ChoiceOfNetwork(ProgramTest):
    def both(self, scenario: dict[str, Any], *flags: str) -> tuple[Any, Any]:
        file = self.save(scenario)
        return self.result("run", file, *flags), self.result("run", file, *flags, "--network", "queues")

    def test_uncontended_work_takes_the_same_time_on_both(self) -> None:
        rates, queues = self.both(COLLECTIVE)
        self.assertNotIn("pauses", rates)
        self.assertEqual(queues["pauses"]["set_off_by"], [])
        for fair, queued in zip(rates["points"], queues["points"]):
            self.assertAlmostEqual(queued["time_s"] / fair["time_s"], 1, delta=0.02)
        rates, queues = self.both(training())
        self.assertEqual(queues["pauses"]["lost_share"], 0)
        self.assertAlmostEqual(queues["step_time_s"] / rates["step_time_s"], 1, delta=0.005)

    def test_caches_between_replicas_run_on_queues(self) -> None:
        split: dict[str, Any] = json.loads(json.dumps(SERVING))
        split["workload"]["plan"] = {"tensor": 8, "prefill_replicas": 2}
        rates, queues = self.both(split)
        self.assertIn("pauses", queues)
        self.assertAlmostEqual(queues["output_tokens_per_s"] / rates["output_tokens_per_s"], 1, delta=0.05)

    def test_work_that_cannot_use_queues_says_so(self) -> None:
        self.assertIn("changed nothing", str(self.both(PIPELINE)[1]["warnings"]))
        run = ["run", self.save(COLLECTIVE), "--network", "queues"]
        self.assertIn(
            "per-flow control", str(self.result(*run, "--set", "cluster.fabric.flow_control=per-flow")["warnings"])
        )
        self.assert_refused([*run, "--set", "cluster.nodes=128"], "1024 GPUs", "--network rates")
        self.assert_refused([*run, "--set", "cluster.fabric.topology=dragonfly"], "virtual lanes")
        self.assert_refused([*run[:3], "packets"], "rates or queues")


if __name__ == "__main__":
    unittest.main()
