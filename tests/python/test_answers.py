"""What can be done with an answer, and the stub against the JSON."""

import ast
import copy
import io
import json
import pickle
import subprocess
import sys
import unittest
from collections import defaultdict
from pathlib import Path

import pandas
from browser import CHROMIUM, Browser
from program import ROOT, SERVING, SWEEP, TRAINING, VARIANTS, ProgramTest, manual_files, training

import rackcast

STUDY = training(name="<b>Two</b> & 'more'", variants=VARIANTS)
COMPARISON = rackcast.compare(STUDY)
SWEPT = rackcast.sweep(training(sweep=SWEEP))


class Keys(unittest.TestCase):
    def test_attributes_and_indices_give_the_json(self):
        printed = json.loads(COMPARISON.json)
        self.assertEqual(COMPARISON.verdict.fastest, "Fast NICs")
        self.assertEqual(COMPARISON.results["Slow NICs"].mfu, printed["results"][1]["mfu"])
        self.assertEqual(COMPARISON["results"][-1]["cost"], printed["results"][1]["cost"])
        self.assertEqual((list(COMPARISON), COMPARISON.get("absent", 3)), (list(printed), 3))
        self.assertEqual(rackcast.Record({"from": 4}).from_, 4)
        changed = COMPARISON.to_dict()
        changed["verdict"].clear()
        self.assertEqual(COMPARISON.to_dict(), printed)

    def test_a_key_that_is_also_a_method_of_dicts_is_both(self):
        cost = COMPARISON.results[0].cost
        self.assertEqual(cost.items[0].quantity, 4)  # servers
        self.assertEqual(dict(cost.items()), cost.to_dict())
        self.assertEqual(SWEPT.sweep.keys, list(SWEEP))
        self.assertEqual(dict(SWEPT.sweep)["points"], 6)
        entry = rackcast.catalog("h100-sxm").entries[0]
        self.assertEqual(entry.keys, dict(entry)["keys"])
        self.assertEqual(pickle.loads(pickle.dumps(cost.items)), cost["items"])

    def test_a_slip_names_the_nearest_key(self):
        with self.assertRaisesRegex(AttributeError, "did you mean fastest"):
            _ = COMPARISON.verdict.fastset
        with self.assertRaisesRegex(KeyError, "Fast NICs, Slow NICs"):
            COMPARISON.results["Fast"]

    def test_completion_and_reprs(self):
        self.assertLessEqual({"verdict", "results", "to_pandas"}, set(dir(COMPARISON)))
        self.assertIn("cheapest", COMPARISON.verdict._ipython_key_completions_())
        self.assertRegex(repr(COMPARISON), r"(?s)^<Comparison: .*Fast NICs.*Keys: version, verdict")
        self.assertIn("fastest='Fast NICs'", repr(COMPARISON.verdict))


class Formats(ProgramTest):
    def test_each_is_the_command_lines(self):
        file = self.save(STUDY)
        self.assertEqual(str(COMPARISON), self.answer("compare", file, "--html", "report.html"))
        self.assertEqual(COMPARISON.html, self.read("report.html"))
        self.assertIn("The schedule", COMPARISON.html)
        self.assertEqual(COMPARISON.csv, self.answer("compare", file, "--csv"))
        COMPARISON.save(self.folder / "saved.HTML")
        self.assertEqual(self.read("saved.HTML"), COMPARISON.html)
        for name in ("saved.pdf", "absent/saved.csv"):
            self.assertRaises(rackcast.ScenarioError, COMPARISON.save, self.folder / name)
        rackcast.run(self.folder / file).save_timeline(self.folder / "step.json")
        self.assertEqual(self.read("step.json"), self.answer("run", file, "--timeline", "-"))

    def test_tables_in_pandas(self):
        for answer in (COMPARISON, SWEPT):
            printed = pandas.read_csv(io.StringIO(answer.csv)).dropna(axis="columns", how="all")
            pandas.testing.assert_frame_equal(answer.to_pandas()[printed.columns].fillna(0), printed.fillna(0))
        self.assertEqual(list(SWEPT.results.to_pandas()["point.settings.cluster.nodes"]), [1, 1, 2, 2, 4, 4])
        parts = rackcast.parts(TRAINING)
        self.assertAlmostEqual(parts.to_pandas().total_usd.sum(), parts.capital_usd, places=2)
        self.assertEqual(parts.racks.to_pandas()["count"], parts.racks.count)

    def test_pandas_is_optional(self):
        code = "import sys; sys.modules['pandas'] = None; import rackcast; a = rackcast.parts('node-size');"
        code += "print(a.table[0].quantity); a.to_pandas()"
        done = subprocess.run([sys.executable, "-Bc", code], capture_output=True, text=True, check=False)
        self.assertEqual(done.stdout, "4\n")
        self.assertIn("pip install pandas", done.stderr)

    def test_a_pickle_keeps_the_reports(self):
        answer = rackcast.compare(STUDY)
        for twin in (pickle.loads(pickle.dumps(answer)), copy.deepcopy(answer)):
            self.assertIsInstance(twin, rackcast.Comparison)
            self.assertEqual(
                (twin, str(twin), repr(twin), twin.table), (answer, str(answer), repr(answer), answer.table)
            )
            self.assertIn("Side by side", twin._repr_html_())
            self.assertEqual(pickle.loads(pickle.dumps(twin)).html, twin.html)
        self.assertIn("The schedule", answer.html)

    @unittest.skipUnless(CHROMIUM, "there is no Chromium")
    def test_the_report_leaves_a_notebooks_styles_alone(self):
        browser = Browser()
        self.addCleanup(browser.close)
        page = self.folder / "notebook.html"
        page.write_text(f"<!doctype html><h1>Mine</h1>{COMPARISON._repr_html_()}<p>After</p>", encoding="utf-8")
        browser.open(page)
        # A browser's own margin is 8px, and the report's is 0.
        self.assertEqual(browser.evaluate("getComputedStyle(document.body).margin"), "8px")
        self.assertEqual(browser.evaluate("[...document.body.children].map(e => e.localName)"), ["h1", "iframe", "p"])
        report = "document.querySelector('iframe').contentDocument"
        self.assertEqual(browser.evaluate(f"getComputedStyle({report}.body).margin"), "0px")
        self.assertEqual(browser.evaluate(f"{report}.querySelector('h1').textContent"), STUDY["name"])


class Stub(ProgramTest):
    def setUp(self):
        super().setUp()
        stub = ast.parse(Path(rackcast.__file__).with_name("answers.pyi").read_text())
        self.classes = {node.name: node for node in stub.body if isinstance(node, ast.ClassDef)}
        self.seen = defaultdict(set)

    def declared(self, name):
        return {line.target.id: line.annotation for line in self.classes[name].body if isinstance(line, ast.AnnAssign)}

    def check_record(self, name, record):
        self.assertIsInstance(record, rackcast.Record, name)
        if name not in self.classes:
            return
        for base in self.classes[name].bases:
            self.check_record(base.id, record)
        for key, annotation in self.declared(name).items():
            if key in record:
                self.seen[name].add(key)
                self.check_value(annotation, getattr(record, key), f"{name}.{key}")

    def check_value(self, annotation, value, place):
        simple = {"str": (str,), "bool": (bool,), "int": (int,), "float": (int, float)}
        if isinstance(annotation, ast.Subscript):
            self.assertIsInstance(value, rackcast.Table if annotation.value.id == "Table" else list, place)
            for item in value:
                self.check_value(annotation.slice, item, place)
        elif annotation.id in simple:
            self.assertIn(type(value), simple[annotation.id], place)
        else:
            self.check_record(annotation.id, value)

    def test_each_declared_key_occurs_with_its_type(self):
        record = json.loads((ROOT / "tests/compatibility/inputs/few-records.jsonl").read_text().splitlines()[0])
        queue = {"kind": "queue", "jobs": [{"submit": 0, "gpus": 8, "duration": "2 h"}]}
        for answer in [
            COMPARISON,
            SWEPT,
            rackcast.run(SERVING),
            rackcast.run(training(workload=queue)),
            rackcast.run(training(workload={"kind": "science", "code": "hpcg"})),
            rackcast.plan(record["scenario"], top=1),
            rackcast.design(training(sweep=SWEEP, design={"budget_usd": 5e6})),
            rackcast.shard("design", training(sweep=SWEEP), part="1/6"),
            rackcast.parts(TRAINING),
            rackcast.export(record["scenario"], self.folder / "step"),
            rackcast.inspect(TRAINING),
            rackcast.calibrate(record),
            rackcast.calibrate(*manual_files("your-files.md").values(), nodes=4),
            rackcast.validate(record),
            rackcast.catalog(),
            rackcast.examples(),
        ]:
            self.check_record(type(answer).__name__, answer)
            self.assertEqual([key for key in answer if getattr(answer, key) != answer[key]], [], "keys that are hidden")
        unseen = [f"{name}.{key}" for name in self.classes for key in set(self.declared(name)) - self.seen[name]]
        self.assertEqual(unseen, [])

    def test_the_check_notices_a_wrong_type(self):
        with self.assertRaisesRegex(AssertionError, "Verdict.fastest"):
            self.check_record("Comparison", rackcast.Record({"verdict": {"fastest": 0}}))


if __name__ == "__main__":
    unittest.main()
