"""Sweeps, designs and queue replays, spread by the script that --slurm prints and merged again."""

import json
import os
import re
import subprocess
import unittest

from program import COLLECTIVE, SERVING, VARIANTS, ProgramTest, training

GPT2 = {"model": "gpt2", "sequence_length": 1024, "global_batch": 64}
DESIGN = training(
    workload={**GPT2, "tokens": 1e10, "plan": {"micro_batch": 2}},
    sweep={"cluster.nodes": [1, 2, 3, 4, 64], "cluster.node.gpu": ["a100-sxm-80gb", "h100-sxm"]},
    design={"budget_usd": 2e6},
)
QUEUE = training(
    workload={
        "kind": "queue",
        "jobs": {"base": "helios", "count": 150, "per_day": 200, "largest": 16, "longest": "1 day"},
        "work": [{"workload": {**GPT2, "plan": {"tensor": 1, "pipeline": 1, "context": 1}}}],
    },
    variants=VARIANTS,
)


class Arrays(ProgramTest):
    def run_task(self, script, task):
        environment = {**self.environment, "SLURM_ARRAY_TASK_ID": str(task)}
        return subprocess.run(["sh", "-c", script], cwd=self.folder, env=environment, capture_output=True, check=False)

    def tasks_of(self, script):
        return int(re.search(r"^#SBATCH --array=1-(\d+)$", script, re.MULTILINE)[1])

    def spread(self, *words, shards=3):
        script = self.answer(*words, "--slurm", str(shards))
        for task in range(1, self.tasks_of(script) + 1):
            done = self.run_task(script, task)
            self.assertEqual(done.returncode, 0, done.stderr)

    def assert_merges_to_the_same(self, *words, formats=(["--json"], ["--csv"], [], ["--html", "-"])):
        self.spread(*words)
        for flags in formats:
            self.assertEqual(self.answer("merge", "shards", *flags), self.answer(*words, *flags), flags)

    def test_a_design(self):
        self.assert_merges_to_the_same("design", self.save(DESIGN), "--set", "cluster.placement=scattered")

    def test_a_design_of_the_built_in_range(self):
        file = self.save({"workload": DESIGN["workload"], "cluster": {"nodes": 1, "node": "dgx-h100"}})
        words = ["design", file, "--set", "design.budget_usd=7e5", "--set", "cluster.node.gpu=h100-sxm"]
        self.assert_merges_to_the_same(*words, formats=[["--json"]])

    def test_a_design_for_serving(self):
        file = self.save({**SERVING, "sweep": {"cluster.nodes": [1, 2], "workload.plan.tensor": [1, 2]}})
        self.assert_merges_to_the_same("design", file, formats=[["--json"], ["--csv"], []])

    def test_a_replay(self):
        self.assert_merges_to_the_same("run", self.save(QUEUE), "--variant", "Slow NICs", "--seed", "5")
        self.assertGreater(len(json.loads(self.read("shards/shard-1-of-3.json"))["findings"]), 0)

    def test_a_comparison_of_replays(self):
        self.assert_merges_to_the_same("compare", self.save(QUEUE), formats=[["--json"], []])

    def test_an_array_keeps_within_slurms_usual_size(self):
        file = self.save({**COLLECTIVE, "sweep": {"seed": [1, 2]}})
        # 2,500 shards are three for each of 834 tasks, but for the last two.
        for shards, tasks in ((1000, 1000), (1001, 501), (100_000, 1000), (2500, 834)):
            script = self.answer("sweep", file, "--slurm", str(shards))
            self.assertEqual(self.tasks_of(script), tasks)
        for task in (1, 832, 834):
            self.assertEqual(self.run_task(script, task).returncode, 0)
        made = {f"shard-{shard}-of-2500.json" for shard in (1, 835, 1669, 832, 1666, 2500, 834, 1668)}
        self.assertEqual(set(os.listdir(self.folder / "shards")), made)

    def test_a_task_that_fails_leaves_no_shard(self):
        script = self.answer("design", self.save(DESIGN), "--slurm", "2")
        (self.folder / "offer.json").unlink()
        self.assertEqual(self.run_task(script, 1).returncode, 2)
        self.assertEqual(os.listdir(self.folder / "shards"), [])

    def test_shards_that_make_no_whole_are_refused(self):
        self.spread("design", self.save(DESIGN), shards=2)
        second = self.folder / "shards/shard-2-of-2.json"
        text = second.read_text(encoding="utf-8")
        for changed, reason in (
            (self.answer("design", "offer.json", "--shard", "2/2", "--seed", "9"), "not of the same design"),
            (text.replace('"time_s":', '"time_s":1,"was":', 1), "have changed"),
            (text.replace('{"version":1', '{"version":2', 1), "a later Rackcast"),
            (text[:-100], "cut short"),
            ("", "cut short"),
            (json.dumps(DESIGN), "not a shard"),
        ):
            second.write_text(changed, encoding="utf-8")
            self.assert_refused(["merge", "shards"], second.name, reason)
        second.unlink()
        self.assert_refused(["merge", "shards"], "shard 2/2 is missing")

    def test_prices_that_changed_after_the_shards_ran_are_refused(self):
        self.save(DESIGN)
        sheet = self.folder / "prices.csv"
        sheet.write_text("item,unit_usd\nserver-8x-a100-sxm-80gb,90000\n", encoding="utf-8")
        self.spread("design", "offer.json", "--set", "cost.prices=prices.csv", shards=2)
        sheet.write_text("item,unit_usd\nserver-8x-a100-sxm-80gb,80000\n", encoding="utf-8")
        self.assert_refused(["merge", "shards"], "has changed")

    def test_what_cannot_be_spread_is_refused(self):
        self.assert_refused(["run", self.save(training()), "--slurm", "2"], "queue", "use sweep")
        self.assert_refused(["design", "offer.json", "--slurm", "2"], "neither a limit nor a sweep")
        self.assert_refused(["design", self.save(DESIGN), "--shard", "1/2", "--csv"], "rackcast merge")


if __name__ == "__main__":
    unittest.main()
