"""Each kind of report in one headless Chromium: silent, offline, drawn to scale, and no wider than a phone."""

import base64
import json
import re
import unittest
from collections import Counter
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from browser import CHROMIUM, Browser
from program import COLLECTIVE, PIPELINE, ROOT, SERVING, SWEEP, VARIANTS, ProgramTest, training

# For each chart, its marks: their figure, their words on hover, and where the browser drew them.
MARKS = """[...document.querySelectorAll('figure')].map(figure => [...figure.querySelectorAll('[data-value]')].map(
  mark => ({value: +mark.dataset.value, hover: mark.textContent, bar: !!mark.closest('.bars'),
            width: mark.getBoundingClientRect().width, shown: mark.getBoundingClientRect().height > 0})))"""
# The labels of an axis that run into the one before.
COLLISIONS = """[...document.querySelectorAll('.ticks')].flatMap(axis => [...axis.children]
  .map(label => [label.textContent, label.getBoundingClientRect()]).filter(([, box]) => box.width > 0)
  .filter(([, box], i, all) => i > 0 && box.left < all[i - 1][1].right).map(([text]) => text))"""
A4, LETTER = (8.27, 11.69), (8.5, 11)
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@unittest.skipUnless(CHROMIUM, "there is no Chromium on PATH")
class Reports(ProgramTest):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def report(self, *words: str) -> Any:
        """Opens the command's report, checks what holds for every kind, and returns its JSON."""
        result = self.result(*words, "--html", "report.html")
        page = self.folder / "report.html"
        self.browser.open(page)
        for width in (360, 1280):
            self.browser.resize(width)
            self.assertEqual(self.browser.evaluate(OVERFLOW), 0, f"at {width} pixels")
            self.assertEqual(self.browser.evaluate(COLLISIONS), [], f"at {width} pixels")
        self.assertEqual(self.browser.complaints(), [])
        self.assertEqual([url for url in self.browser.requests() if url != "data:,"], [page.as_uri()])
        self.assertTrue(self.browser.evaluate("document.querySelector('header .answer').innerText"))
        self.charts = self.browser.evaluate(MARKS)
        for chart in self.charts:
            bars = [mark for mark in chart if mark["bar"]]
            longest = max(bars, key=itemgetter("value"), default={"value": 1, "width": 0})
            for bar in bars:
                self.assertAlmostEqual(bar["width"], longest["width"] * abs(bar["value"]) / longest["value"], delta=1)
                self.assertRegex(bar["hover"], r"\d")
        return result

    def assert_drawn(self, figures: Iterable[float]) -> None:
        """One chart shows all of these."""
        wanted = {f"{figure:.9g}" for figure in figures}
        self.assertTrue(wanted)
        drawn = [{f"{mark['value']:.9g}" for mark in chart if mark["shown"]} for chart in self.charts]
        self.assertTrue(any(wanted <= chart for chart in drawn), f"{wanted} in none of {drawn}")

    def test_the_browser_notices_errors_and_requests(self) -> None:
        page = self.folder / "faulty.html"
        page.write_text('<img src="absent.png"><svg><rect width="NaN%"/></svg>', encoding="utf-8")
        self.browser.open(page)
        self.assertIn((self.folder / "absent.png").as_uri(), self.browser.requests())
        self.assertIn("NaN", str(self.browser.complaints()))

    def test_run(self) -> None:
        result = self.report("run", self.save(training()))
        self.assert_drawn(result["breakdown_s"].values())
        self.assert_drawn([max(tier["mean_load"] for tier in result["tiers"])])
        self.assertGreater(self.browser.evaluate("document.querySelectorAll('.lane .mark').length"), 16)
        shown = self.browser.evaluate("document.querySelector('section:last-of-type pre').textContent")
        self.assertEqual(json.loads(shown), result["scenario"])

    def test_compare(self) -> None:
        markup = "<img src=absent.png><script>console.error(1)</script>"
        results = self.report("compare", self.save(training(variants={**VARIANTS, markup: {}})))["results"]
        self.assert_drawn(result["step_time_s"] for result in results)
        self.assert_drawn(part for result in results for part in result["breakdown_s"].values())
        self.assert_drawn(result["cost"]["capital_usd"] for result in results)  # where cumulative cost starts
        self.assertIn(markup, self.browser.evaluate("document.body.innerText"))

    def sheets_of_first_page(self, inches: tuple[float, float]) -> int:
        """Prints the open report without all that follows its first page."""
        self.browser.evaluate("document.querySelectorAll('.first-page ~ *').forEach(part => part.remove())")
        pdf = self.browser.ask("Page.printToPDF", paperWidth=inches[0], paperHeight=inches[1])["data"]
        return len(re.findall(rb"/Type\s*/Page\b", base64.b64decode(pdf)))

    def test_the_first_page_of_a_comparison_prints_on_one_sheet(self) -> None:
        crowded = {
            f"The offer of a vendor with a very long name indeed, as revised: {gpu}, {network}, {years} years": {
                "cluster": {"node": {"gpu": gpu}, "fabric": {"technology": network}},
                "cost": {"years": years, "charge_idle_gpus": False},
                "workload": {"gpus": 16},
            }
            for gpu in ("h100-sxm", "h200-sxm", "mi300x")
            for network in ("infiniband", "roce", "ultra-ethernet")
            for years in (4, 5)
        }
        grouped = {
            **VARIANTS,
            **{"GPT-2, " + name: {**patch, "workload": {"model": "gpt2"}} for name, patch in VARIANTS.items()},
        }
        for variants in (VARIANTS, crowded, grouped):
            with self.subTest(next(reversed(variants))):
                answer = self.report("compare", self.save(training(variants=variants)))
                page = self.browser.evaluate("document.querySelector('.first-page').innerText")
                chosen = next(
                    result for result in answer["results"] if result["name"] == answer["verdict"]["recommended"]
                )
                lifetime = f"${chosen['cost']['lifetime_usd'] / 1e6:.2f}M"
                for words in (chosen["name"], lifetime, "The assumptions that matter", "The limits that apply"):
                    self.assertIn(words, page)
                self.assertEqual([self.sheets_of_first_page(paper) for paper in (A4, LETTER)], [1, 1])
                self.assertGreater(self.sheets_of_first_page((8.27, 4)), 1)
                self.assertGreaterEqual(
                    self.browser.evaluate("parseFloat(document.body.style.getPropertyValue('--brief'))"), 8
                )

    def test_collectives(self) -> None:
        file = self.save({**COLLECTIVE, "variants": VARIANTS})
        points = self.report("run", file)["points"]
        self.assert_drawn(point["bus_bytes_per_s"] for point in points)
        results = self.report("compare", file)["results"]
        self.assert_drawn(point["time_s"] for result in results for point in result["points"])

    def test_serving(self) -> None:
        file = self.save({**SERVING, "variants": {"H100": {}, "H200": {"cluster": {"node": {"gpu": "h200-sxm"}}}}})
        self.assert_drawn([self.report("run", file)["memory"]["weights_bytes"]])
        self.assert_drawn(result["output_tokens_per_s"] for result in self.report("compare", file)["results"])
        best = self.report("plan", file)["results"][0]
        tokens = sum(best["breakdown_s"].values()) * best["output_tokens_per_s"]  # the chart is of one token
        self.assert_drawn(part / tokens for part in best["breakdown_s"].values())

    def test_reinforcement_learning(self) -> None:
        lengths = {"prompt_tokens": 100, "response_tokens": 400, "max_tokens": 2048}
        workload = {"kind": "rl", "model": "llama-3.1-8b", "responses": 256, "plan": {"zero": 1}, **lengths}
        variants = {"Shared": {}, "Split": {"workload": {"rollout": {"gpus": 16}}}}
        file = self.save(training(workload=workload, variants=variants))
        self.assert_drawn(self.report("run", file)["breakdown_s"].values())
        for command in ("compare", "plan"):
            results = self.report(command, file)["results"]
            self.assert_drawn(part for result in results for part in result["breakdown_s"].values() if part > 0)

    def test_pipelines(self) -> None:
        file = self.save({**PIPELINE, "variants": {"Four nodes": {}, "Two nodes": {"cluster": {"nodes": 2}}}})
        loads: Counter[str] = Counter()  # stages that share a resource add up
        for step in self.report("run", file)["steps"]:
            loads[step["resource"]] += step["utilization"]
        self.assert_drawn(loads.values())
        self.assert_drawn(result["items_per_s"] for result in self.report("compare", file)["results"])

    def test_traces(self) -> None:
        self.answer("export", self.save(training()), "-o", "step", "--set", "workload.model=gpt2")
        file = self.save(training(workload={"kind": "trace", "chakra": "step"}, variants=VARIANTS))
        self.assert_drawn(part for part in self.report("run", file)["breakdown_s"].values() if part > 0)
        self.assert_drawn(result["step_time_s"] for result in self.report("compare", file)["results"])

    def test_plan(self) -> None:
        results = self.report("plan", self.save(training()))["results"]
        self.assert_drawn(part for result in results for part in result["breakdown_s"].values())

    def test_sweep(self) -> None:
        results = self.report("sweep", self.save(training(sweep=SWEEP)))["results"]
        self.assert_drawn(result["tokens_per_s"] for result in results if "tokens_per_s" in result)

    def test_merge(self) -> None:
        shard = self.answer("sweep", self.save(training(sweep=SWEEP)), "--shard", "1/1", "--json")
        (self.folder / "shard.json").write_text(shard, encoding="utf-8")
        results = self.report("merge", "shard.json")["results"]
        self.assert_drawn(result["tokens_per_s"] for result in results if "tokens_per_s" in result)

    def test_inspect(self) -> None:
        self.report("inspect", str(ROOT / "calibrate/measurements/kit-h100.json"))
        self.assertIn("H100", self.browser.evaluate("document.body.innerText"))

    def test_design(self) -> None:
        file = self.save(training(sweep={"cluster.nodes": [1, 2, 4]}, design={"budget_usd": 2e6}))
        results = self.report("design", file)["results"]
        self.assert_drawn(result["run_time_s"] for result in results)

    def test_parts(self) -> None:
        items = self.report("parts", self.save(training()))["items"]
        self.assert_drawn([items[0]["total_usd"]])

    def test_validate_and_calibrate(self) -> None:
        records = (ROOT / "calibrate/measurements/training.jsonl").read_text("utf-8").splitlines()[:4]
        (self.folder / "runs.jsonl").write_text("\n".join(records), encoding="utf-8")
        measured = [json.loads(record)["measured"]["step_time_s"] for record in records]
        figures = [figure for run in self.report("validate", "runs.jsonl")["records"] for figure in run["figures"]]
        self.assert_drawn(figure["predicted"] for figure in figures if figure["figure"] == "step_time_s")
        for words in (["validate"], ["calibrate", "-o", "profile.json"]):
            with self.subTest(words):
                self.report(*words, "runs.jsonl")
                across = self.browser.evaluate("[...document.querySelectorAll('[data-x]')].map(m => +m.dataset.x)")
                self.assertLessEqual(set(measured), set(across))


if __name__ == "__main__":
    unittest.main()
