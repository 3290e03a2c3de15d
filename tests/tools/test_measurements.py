"""`calibrate` and `validate` on small files."""

import csv
import io
import json
import os
import unittest
from typing import Any

from program import COLLECTIVE, ProgramTest, training


class Measurements(ProgramTest):
    def record(self, scenario: dict[str, Any], slower: float) -> str:
        """A run that took `slower` times what the shipped profile predicts."""
        result = self.result("run", self.save(scenario))
        if "points" in result:
            measured = {"times_s": [point["time_s"] * slower for point in result["points"]]}
        else:
            measured = {"step_time_s": result["step_time_s"] * slower}
        return json.dumps({"scenario": scenario, "measured": measured}) + "\n"

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def test_validate_reports_each_error_and_their_median(self) -> None:
        # Against runs 1.25, 2 and 0.8 times as long, the prediction is off by -20%, -50% and +25%.
        runs = self.write("runs.jsonl", "".join(self.record(training(), slower) for slower in (1.25, 2, 0.8)))
        (summary,) = self.result("validate", runs)["summary"]
        self.assertEqual(summary["count"], 3)
        self.assertAlmostEqual(summary["median_error"], 0.25)
        rows = csv.DictReader(io.StringIO(self.answer("validate", runs, "--csv")))
        self.assertEqual([round(float(row["error"]), 6) for row in rows], [-0.2, -0.5, 0.25])
        text = self.answer("validate", runs)
        self.assert_readable(text)
        self.assertIn("25.0%", text)

    def test_validate_reports_the_ratios_of_pairs(self) -> None:
        # The second run has twice the batch, and took 1.25 times as long as predicted: its speed is overrated by 25%.
        larger = training()
        larger["workload"]["global_batch"] *= 2
        lines = [
            {"id": "a", **json.loads(self.record(training(), 1))},
            {"id": "b", **json.loads(self.record(larger, 1.25))},
        ]
        runs = self.write("runs.jsonl", "\n".join(map(json.dumps, lines)))
        (formed,) = self.result("validate", runs)["pairs"]["summary"]
        self.assertEqual((formed["set"], formed["count"], formed["covered"]), ("all", 1, 0))
        self.assertAlmostEqual(formed["median_error"], 0.25)

        named = '{"a": "b", "b": "a", "differs": "batch"}\n{"a": "a", "b": "c", "differs": "site"}\n'
        report = self.result("validate", runs, self.write("pairs.jsonl", named))
        (pair,) = report["pairs"]["named"]
        self.assertAlmostEqual(pair["measured_speed"] / pair["speed"], 1.25)
        self.assertEqual(report["pairs"]["summary"][-1]["count"], 1)
        self.assertIn("pairs.jsonl:2: no record has the id c", report["warnings"][0])
        self.assert_readable(self.answer("validate", runs, "pairs.jsonl"))
        self.assert_refused(
            ["validate", runs, self.write("half.jsonl", '{"a": "a", "differs": "site"}')], "half.jsonl:1", "b"
        )

    def test_a_profile_moves_predictions_toward_the_measurements(self) -> None:
        for scenario in (training(), COLLECTIVE):
            with self.subTest(scenario["workload"]):
                runs = self.write("runs.jsonl", self.record(scenario, 1.25))
                self.assert_readable(self.answer("calibrate", runs, "-o", "profile.json"))
                after = self.result("validate", runs, "--profile", "profile.json")
                self.assertLess(after["summary"][0]["median_error"], 0.03)  # from 20%
                result = self.result("run", self.save(scenario), "--profile", "profile.json")
                predicted = result.get("points", [{"time_s": result.get("step_time_s")}])[0]["time_s"]
                self.assertAlmostEqual(predicted / after["records"][0]["figures"][0]["predicted"], 1)

    def test_the_profile_is_the_same_on_any_number_of_threads(self) -> None:
        runs = self.write("runs.jsonl", self.record(training(), 1.25))
        for threads in ("1", "2"):
            self.answer("calibrate", runs, "-o", f"{threads}.json", "--threads", threads)
        self.assertEqual(self.read("1.json"), self.read("2.json"))

    def test_a_log_takes_its_job_from_a_scenario(self) -> None:
        step = "iteration {}/ 8 | elapsed time per iteration (ms): 2500.0 | global batch size: 64 |\n"
        log = self.write("train.log", "".join(step.format(number) for number in range(1, 9)))
        self.assert_refused(["validate", log], "train.log", "--scenario")
        file = self.save(training())
        (figure,) = self.result("validate", log, "--scenario", file)["records"][0]["figures"]
        self.assertEqual((figure["measured"], figure["predicted"]), (2.5, self.result("run", file)["step_time_s"]))

    def test_bad_input_leaves_the_old_profile(self) -> None:
        good = self.record(training(), 1.25)
        self.write("good.jsonl", good)
        self.answer("calibrate", "good.jsonl", "-o", "profile.json")
        old = self.read("profile.json")
        for text, phrase in (
            ("", "empty"),
            ("\n  \n", "empty"),
            ("Segmentation fault\n", "not a kind of file"),
            (good + good[:100], "bad.jsonl:2"),
            (good.replace('"step_time_s": ', '"step_time_s": -'), "above zero"),
            (good.replace("h100-sxm", "h100-smx"), "h100-sxm"),
            (json.dumps(training()), "no timing"),
        ):
            with self.subTest(text):
                self.write("bad.jsonl", text)
                self.assert_refused(["calibrate", "good.jsonl", "bad.jsonl", "-o", "profile.json"], "bad.jsonl", phrase)
                self.assert_refused(["validate", "bad.jsonl"], "bad.jsonl", phrase)
        for words, phrase in (
            (["absent.log"], "absent.log"),
            (["--json"], "nothing to fit"),
            (["good.jsonl", "--family", "god"], "good"),
            (["good.jsonl", "--without-family", "good"], "no measurement is left"),
        ):
            self.assert_refused(["calibrate", *words, "-o", "profile.json"], phrase)
        self.assertEqual(self.read("profile.json"), old)
        self.assertEqual(sorted(os.listdir(self.folder)), ["bad.jsonl", "good.jsonl", "offer.json", "profile.json"])

    def test_the_profile_never_replaces_an_input(self) -> None:
        runs = self.write("runs.jsonl", self.record(training(), 1.25))
        self.assert_refused(["calibrate", runs], "-o")
        self.assert_refused(["calibrate", runs, "-o", runs], "destroy")
        self.assert_refused(["calibrate", runs, "--scenario", "offer.json", "-o", "offer.json"], "destroy")
        self.assert_refused(["calibrate", runs, "-o", "offer.json"], "destroy")

    def test_the_profile_shares_its_place_with_no_report(self) -> None:
        runs = self.write("runs.jsonl", self.record(training(), 1.25))
        self.assert_refused(["calibrate", runs, "-o", "out", "--html", "out"], "the same file")
        self.assert_refused(["calibrate", runs, "-o", "-", "--json"], "standard output")


if __name__ == "__main__":
    unittest.main()
