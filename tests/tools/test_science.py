"""Scientific codes, as a user runs, compares and calibrates them."""

import json
import statistics
import unittest

from program import ROOT, ProgramTest

HPL = {"workload": {"kind": "science", "code": "hpl"}, "cluster": {"nodes": 4, "node": {"gpu": "h100-sxm"}}}
FFTS = {"kind": "science", "code": {"base": "spectral-dns", "points": 512**3}}
THIN = {"nodes": 16, "node": {"gpu": "h100-sxm", "gpus": 1}, "fabric": {"nics_per_leaf": 4, "oversubscription": 4}}


def records(path):
    return [json.loads(line) for line in (ROOT / path).read_text(encoding="utf-8").splitlines()]


class Science(ProgramTest):
    def run_with(self, scenario, *settings):
        return self.result("run", self.save(scenario), *(word for each in settings for word in ("--set", each)))

    def test_a_result_adds_up_and_its_scenario_reads_back(self):
        for code in ("hpl", "hpcg", "lammps-snap", "gromacs-pme", "nekrs", "spectral-dns"):
            with self.subTest(code):
                result = self.run_with(HPL, f"workload.code={code}")
                self.assertAlmostEqual(sum(result["breakdown_s"].values()) / result["step_time_s"], 1)
                low, high = result["flops_interval_per_s"]
                self.assertTrue(low < result["flops_per_s"] < high)
                self.assertEqual(self.run_with(result["scenario"])["step_time_s"], result["step_time_s"])

    def test_b300_has_a_thirtieth_of_the_rate_of_b200(self):
        size = "workload.matrix_order=800000"
        old, new = (self.run_with(HPL, size, f"cluster.node.gpu={gpu}") for gpu in ("b200", "b300"))
        self.assertAlmostEqual(new["breakdown_s"]["matrix"] / old["breakdown_s"]["matrix"], 37 / 1.2, places=2)

    def test_more_multiprocessors_inherit_a_higher_rate(self):
        for stated, peak in (({}, 67e12 / 2), ({"fp64_matrix": "50 TFLOP/s"}, 50e12)):
            gpu = {"base": "h100-sxm", "multiprocessors": 66, **stated}
            result = self.run_with(HPL, f"cluster.node.gpu={json.dumps(gpu)}")
            self.assertAlmostEqual(result["flops_per_s"] / result["share_of_peak"] / 32 / peak, 1)
            self.assertEqual(self.run_with(result["scenario"])["flops_per_s"], result["flops_per_s"])

    def test_a_count_without_good_factors_leaves_nodes_idle(self):
        result = self.run_with(HPL, "cluster.nodes=101", "cluster.node.gpus=1")
        self.assertEqual(result["ranks"], result["process_grid"][0] * result["process_grid"][1])
        self.assertIn(result["ranks"], range(96, 101))
        self.assertIn("idle", " ".join(result["warnings"]))

    def test_placement_and_neighbours_matter(self):
        job = {"workload": {**FFTS, "gpus": 4}, "cluster": THIN}
        packed = self.run_with(job)["step_time_s"]
        scattered = self.run_with(job, "cluster.placement=scattered")["step_time_s"]
        self.assertGreater(scattered, 1.2 * packed)
        shared = {"workload": {**FFTS, "gpus": 8}, "cluster": {**THIN, "placement": "scattered"}}
        beside = self.run_with({**shared, "neighbours": [{"workload": FFTS}]})
        self.assertGreater(beside["sharing"]["slowdown"], 1.1)
        self.assertAlmostEqual(beside["sharing"]["time_alone_s"] / self.run_with(shared)["step_time_s"], 1)

    def test_queues_agree_with_rates_where_nothing_is_congested(self):
        name = self.save({"workload": FFTS, "cluster": {"nodes": 4, "node": {"gpu": "h100-sxm", "gpus": 1}}})
        rates, queues = (self.result("run", name, "--network", model)["step_time_s"] for model in ("rates", "queues"))
        self.assertAlmostEqual(queues / rates, 1, delta=0.05)

    def test_reports_say_what_binds(self):
        for code, binds in (("hpl", "arithmetic"), ("hpcg", "memory bandwidth")):
            text = self.answer("run", self.save(HPL), "--set", f"workload.code={code}", "--html", "report.html")
            self.assert_readable(text)
            self.assertIn(f"The main limit is the GPUs' {binds}", " ".join(text.split()))
        self.assertIn(
            "The main limit is communication", self.answer("run", self.save({"workload": FFTS, "cluster": THIN}))
        )

    def test_sweep_and_design(self):
        sweep = self.answer("sweep", self.save({**HPL, "sweep": {"cluster.nodes": [1, 8]}}))
        self.assert_readable(sweep)
        self.assertIn("Fastest: nodes 8", sweep)
        choice = {"cluster.node.gpu": ["b200", "b300"], "cluster.nodes": [1, 2, 64]}
        text = self.answer("design", self.save({**HPL, "sweep": choice, "design": {"budget_usd": 2e6}}))
        self.assertIn("is 2 nodes of 8 b200", " ".join(text.split()))

    def test_mistakes_are_refused(self):
        name = self.save(HPL)
        bare = {"base": None, "architecture": "ada", "fp32": "9 TFLOP/s", "multiprocessors": 8}
        bare |= {"memory": "9 GB", "memory_rate": "1 TB/s", "power": "300 W"}
        for settings, phrases in (
            (["workload.code=hpgc"], ["workload.code", '"hpcg"']),
            (["workload.code=null"], ["workload.code", "missing"]),
            (["workload.process_grid=[8,8]"], ["process_grid", "at most 32"]),
            (["workload.code=hpcg", "workload.local_grid=100"], ["local_grid", "multiples of 8"]),
            (["workload.code=hpcg", "workload.matrix_order=100"], ["matrix_order"]),
            (['workload.code={"points": 1e6}'], ["workload.code.flops_per_point"]),
            (['workload.code={"base": "nekrs", "points": 8}'], ["fewer than the job's 32 ranks"]),
            ([f"cluster.node.gpu={json.dumps(bare)}"], ["fp64", "no FP64 rate"]),
        ):
            with self.subTest(settings):
                self.assert_refused(["run", name, *(word for each in settings for word in ("--set", each))], *phrases)
        self.assertFalse(self.run_with(HPL, "workload.matrix_order=2000000")["memory"]["fits"])

    def test_each_strong_scaling_table_from_its_first_point(self):
        runs = records("tests/fixtures/strong-scaling.jsonl")
        # No target is set for these. The bounds keep the errors that docs/science.md reports from growing.
        for family, median, worst in (
            ("lammps-snap", 0.10, 0.25),
            ("nekrs-large", 0.05, 0.08),
            ("nekrs-small", 0.03, 0.05),
            ("gromacs-stmv", 0.04, 0.12),
        ):
            with self.subTest(family):
                table = [json.dumps(run) for run in runs if run["family"] == family]
                (self.folder / "first.jsonl").write_text(table[0], encoding="utf-8")
                (self.folder / "all.jsonl").write_text("\n".join(table), encoding="utf-8")
                self.answer("calibrate", "first.jsonl", "-o", "site.json")
                report = self.result("validate", "all.jsonl", "--profile", "site.json")
                first, *rest = (abs(record["figures"][0]["error"]) for record in report["records"])
                self.assertLess(first, 0.01)
                self.assertLessEqual(statistics.median(rest), median)
                self.assertLessEqual(max(rest), worst)

    def test_a_run_of_hpl_calibrates_a_site(self):
        self.save({"scenario": HPL, "measured": {"flops_per_s": 1e15}}, "run.json")
        self.answer("calibrate", "run.json", "-o", "site.json")
        fitted = self.result("run", self.save(HPL), "--profile", "site.json")
        self.assertAlmostEqual(fitted["flops_per_s"] / 1e15, 1, delta=0.02)
        self.save({"scenario": HPL, "measured": {"step_time_s": 70}}, "run.json")
        self.assert_refused(["calibrate", "run.json", "-o", "site.json"], "matrix_order")


if __name__ == "__main__":
    unittest.main()
