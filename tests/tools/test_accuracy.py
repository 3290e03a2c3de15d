"""Fails when the error against the built-in measurements grows, or the shipped profile is not what the fit gives."""

import json
import statistics
import unittest
from typing import Any

from program import ROOT, ProgramTest


def scores(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {row["figure"]: row for row in rows if row["scored"]}


def records(name):
    lines = (ROOT / "calibrate/measurements" / name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def errors(report, runs, figure="step_time_s"):
    ids = {run["id"] for run in runs if run["grade"] != "C"}
    rows = [row for record in report["records"] if record["id"] in ids for row in record["figures"]]
    return [abs(row["error"]) for row in rows if row["figure"] == figure]


def of_families(*prefixes):
    return [run for run in RECENT if run["family"].startswith(prefixes)]


RECENT = records("training-recent.jsonl")
OLDER = records("training.jsonl")


class Accuracy(ProgramTest):
    def assert_recent_runs_are_within_the_targets(self, report):
        results = {run["id"]: self.result("run", self.save(run["scenario"])) for run in RECENT}
        models = {key: result["model"] for key, result in results.items()}
        experts = [run for run in RECENT if models[run["id"]]["active_parameters"] < models[run["id"]]["parameters"]]
        for name, runs, most in (
            ("all", RECENT, 0.06),
            ("experts and hybrids", experts, 0.12),
            ("LoRA", [run for run in RECENT if "lora" in run["scenario"]["workload"]], 0.07),
            ("Transformers", of_families("own-transformers"), 0.05),
            ("Transformers, new shapes", records("training-transformers.jsonl"), 0.05),
            # The aim is 3%, which docs/accuracy.md reports as missed. This only keeps it from growing.
            ("GPT-3 and 405B", of_families("mlperf-4.0-gpt3", "mlperf-4.1-gpt3", "mlperf-5.0-405b"), 0.045),
            ("older", OLDER, 0.05),
        ):
            self.assertLessEqual(statistics.median(errors(report, runs)), most, name)
        self.assertLessEqual(statistics.quantiles(errors(report, RECENT), n=10, method="inclusive")[-1], 0.20)
        self.assertLessEqual(statistics.median(errors(report, OLDER, "peak_memory_bytes")), 0.12)
        self.assertLessEqual(statistics.mean(not result["memory"]["fits"] for result in results.values()), 0.03)

        # The interval that a user is given, as factors on the prediction of a fit that did not see the run.
        held, half_widths = [], []
        for record in report["records"]:
            if record["id"] not in results or record["grade"] == "C":
                continue
            result, step = results[record["id"]], record["figures"][0]
            low, high = (end / result["step_time_s"] for end in result["step_time_interval_s"])
            held.append(low <= step["measured"] / step["predicted"] <= high)
            half_widths.append((high - low) / 2)
        self.assertGreaterEqual(statistics.mean(held), 0.85)
        self.assertLessEqual(statistics.median(half_widths), 0.15)

    def assert_pairs_are_within_the_targets(self, pairs):
        found = {row["set"]: row for row in pairs["summary"] if row["workload"] == "training"}
        named = found["named"]
        self.assertEqual(named["count"], len(records("pairs.jsonl")))
        self.assertLessEqual(named["median_error"], 0.02)
        # The aim is 9%, which docs/accuracy.md reports as just missed. This only keeps it from growing.
        self.assertLessEqual(named["p90_error"], 0.10)
        self.assertLessEqual(named["median_half_width"], 0.08)
        self.assertLessEqual(found["between_gpus"]["median_error"], 0.06)
        for row in (named, found["all"]):
            self.assertGreaterEqual(row["covered"], 0.85, row["set"])
            self.assertLessEqual(row["wrong_winners"] * 50, row["winners_called"], row["set"])
        # Most formed pairs differ in several ways at once, and miss the named ones' targets. This keeps them from growing.
        self.assertLessEqual(found["all"]["median_error"], 0.055)
        self.assertLessEqual(found["all"]["median_half_width"], 0.17)

    def assert_serving_is_within_the_targets(self, report):
        recent = records("serving-recent.jsonl")
        split = [run for run in recent if "prefill" in run["scenario"]["workload"]["plan"]]
        drafting = [run for run in recent if "speculation" in run["scenario"]["workload"]]
        for name, runs, figure, most in (
            ("recent", recent, "output_tokens_per_s", 0.10),
            ("separate prefill", split, "output_tokens_per_s", 0.10),
            ("speculation", drafting, "output_tokens_per_s", 0.13),
            ("time per token", recent, "tpot_s", 0.10),
            # The aim is 30%, which docs/accuracy.md reports as missed. This only keeps it from growing.
            ("time to first token", recent, "ttft_s", 0.50),
            # Likewise: the aim is 6%.
            ("older", records("serving.jsonl"), "output_tokens_per_s", 0.065),
        ):
            self.assertLessEqual(statistics.median(errors(report, runs, figure)), most, name)

    def test_half_of_one_machines_runs_predict_the_other_half(self):
        runs = of_families("simumax")
        found = []
        for known, unknown in ((runs[::2], runs[1::2]), (runs[1::2], runs[::2])):
            for name, half in (("known.jsonl", known), ("unknown.jsonl", unknown)):
                (self.folder / name).write_text("\n".join(map(json.dumps, half)), encoding="utf-8")
            # From the priors, since the shipped profile has seen both halves.
            self.answer("calibrate", "known.jsonl", "--from-priors", "-o", "site.json")
            found += errors(
                self.result("validate", "unknown.jsonl", "--from-priors", "--profile", "site.json"), unknown
            )
        self.assertLessEqual(statistics.median(found), 0.056)

    def test_rl_steps_left_out_by_record_are_within_the_target(self) -> None:
        runs = ROOT / "calibrate/measurements/rl.jsonl"
        # The shipped profile has seen these runs, but only the framework's parameters have learnt from them.
        shipped = json.loads((ROOT / "scenarios/catalog/profile.json").read_text(encoding="utf-8"))["parameters"]
        others = {name: value for name, value in shipped.items() if not name.startswith("software.rl.")}
        (self.folder / "others.json").write_text(json.dumps({"version": 1, "parameters": others}), encoding="utf-8")
        start = ("--from-priors", "--profile", "others.json")
        report = self.result("validate", str(runs), *start, "--cross-validate", "records")
        found = scores(report["summary"])
        self.assertEqual(found["rl_step"]["count"], 16)
        self.assertLessEqual(found["rl_step"]["median_error"], 0.20)
        # Only three runs give their phases. These have no target, and are only kept from growing.
        for phase, most in (("rl_rollout", 0.25), ("rl_log_probs", 0.4), ("rl_update", 0.4), ("rl_weight_sync", 0.7)):
            self.assertLessEqual(found[phase]["median_error"], most, phase)

    def test_runs_left_out_by_record_are_within_the_targets(self) -> None:
        report = self.result("validate", "--cross-validate", "records", "--without-family", "own-h200")
        self.assert_recent_runs_are_within_the_targets(report)
        self.assert_serving_is_within_the_targets(report)
        found = scores(report["summary"])
        self.assertLessEqual(found["step_time"]["median_error"], 0.05)
        self.assertLessEqual(found["step_time"]["p90_error"], 0.20)
        self.assertLessEqual(found["step_time_experts"]["median_error"], 0.15)
        self.assertLessEqual(found["peak_memory"]["median_error"], 0.12)
        self.assertLessEqual(found["throughput"]["median_error"], 0.12)
        self.assertLessEqual(found["tpot"]["median_error"], 0.20)
        self.assertLessEqual(found["rl_step"]["median_error"], 0.20)
        self.assertGreaterEqual(report["interval"]["covered"], 0.85)
        self.assertLessEqual(report["interval"]["median_half_width"], 0.25)

    def test_hpl_and_hpcg_left_out_by_family(self) -> None:
        # Science is fitted last, on the shipped values of the other parameters, which no such run has moved.
        shipped = json.loads((ROOT / "scenarios/catalog/profile.json").read_text(encoding="utf-8"))["parameters"]
        self.save(
            {"parameters": {name: shipped[name] for name in shipped if not name.startswith("science.")}}, "rest.json"
        )
        runs = str(ROOT / "calibrate/measurements/science.jsonl")
        report = self.result("calibrate", runs, "--from-priors", "--profile", "rest.json", "-o", "profile.json")
        found = scores(report["left_out"])
        self.assertEqual((found["hpl"]["count"], found["hpcg"]["count"]), (26, 17))
        self.assertLessEqual(found["hpl"]["median_error"], 0.08)
        self.assertLessEqual(found["hpcg"]["median_error"], 0.08)

    def test_the_documented_command_gives_the_shipped_profile(self) -> None:
        report = self.result("calibrate", "--from-priors", "-o", "profile.json")
        found = scores(report["left_out"])
        self.assertLessEqual(found["step_time"]["median_error"], 0.07)
        self.assertLessEqual(found["collective_large"]["median_error"], 0.08)
        self.assertLessEqual(found["collective"]["median_error"], 0.20)
        self.assertLessEqual(found["hpl"]["median_error"], 0.08)
        self.assertLessEqual(found["hpcg"]["median_error"], 0.08)

        self.assert_pairs_are_within_the_targets(report["left_out_pairs"])
        spreads = json.loads((ROOT / "scenarios/catalog/profile.json").read_text(encoding="utf-8"))["pair_spreads"]
        for name, value in json.loads(self.read("profile.json"))["pair_spreads"]["training"].items():
            self.assertAlmostEqual(spreads["training"][name] / value, 1, delta=0.1, msg=name)

        fitted = json.loads(self.read("profile.json"))["parameters"]
        shipped = json.loads((ROOT / "scenarios/catalog/profile.json").read_text(encoding="utf-8"))["parameters"]
        self.assertEqual(fitted.keys(), shipped.keys())
        for name, value in shipped.items():
            # Another compiler's rounding can move a weakly identified parameter a little.
            self.assertAlmostEqual(fitted[name] / value, 1, delta=0.05, msg=name)

        page = (ROOT / "docs/parameters.md").read_text(encoding="utf-8")
        for name, value in shipped.items():
            self.assertIn(f"| `{name}` | {value:g} |", page)
        for parameter in report["parameters"]:
            if parameter["on_bound"]:
                self.assertIn(f"- `{parameter['name']}`", page, "a parameter on its bound needs a stated reason")


if __name__ == "__main__":
    unittest.main()
