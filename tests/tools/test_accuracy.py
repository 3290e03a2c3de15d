"""Fails when the error against the built-in measurements grows, or the shipped profile is not what the fit gives."""

import json
import unittest
from typing import Any

from program import ROOT, ProgramTest


def scores(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {row["figure"]: row for row in rows if row["scored"]}


class Accuracy(ProgramTest):
    def test_runs_left_out_by_record_are_within_the_targets(self) -> None:
        report = self.result("validate", "--cross-validate", "records", "--without-family", "own-h200")
        found = scores(report["summary"])
        self.assertLessEqual(found["step_time"]["median_error"], 0.05)
        self.assertLessEqual(found["step_time"]["p90_error"], 0.20)
        self.assertLessEqual(found["step_time_experts"]["median_error"], 0.15)
        self.assertLessEqual(found["peak_memory"]["median_error"], 0.12)
        self.assertLessEqual(found["throughput"]["median_error"], 0.12)
        self.assertLessEqual(found["tpot"]["median_error"], 0.20)
        self.assertGreaterEqual(report["interval"]["covered"], 0.85)
        self.assertLessEqual(report["interval"]["median_half_width"], 0.25)

    def test_the_documented_command_gives_the_shipped_profile(self) -> None:
        report = self.result("calibrate", "--from-priors", "-o", "profile.json")
        found = scores(report["left_out"])
        self.assertLessEqual(found["step_time"]["median_error"], 0.07)
        self.assertLessEqual(found["collective_large"]["median_error"], 0.08)
        self.assertLessEqual(found["collective"]["median_error"], 0.20)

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
