"""`init --from`, and `calibrate` from a job's own files. The files are the manual's."""

import json
import unittest

from program import ROOT, ProgramTest, manual_files

SAMPLES = ROOT.parent / "shared/samples"
FILES = ["train.sh", "train.log", "all_reduce.log"]


class YourFiles(ProgramTest):
    def setUp(self):
        super().setUp()
        for name, text in manual_files("your-files.md").items():
            self.write(name, text)

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def change(self, name, old, new):
        self.assertIn(old, self.read(name))
        self.write(name, self.read(name).replace(old, new))

    def scenario(self, *words):
        self.answer("init", "--from", *words, "-o", "mine.json", "--force")
        return self.result("run", "mine.json")["scenario"]

    def line_of(self, key):
        return next(line for line in self.read("mine.json").splitlines() if line.strip().startswith(f'"{key}":'))

    def test_each_value_is_marked_as_read_or_assumed(self):
        workload = self.scenario(*FILES)["workload"]
        self.assertEqual((workload["sequence_length"], workload["global_batch"]), (8192, 1024))
        self.assertEqual((workload["plan"]["tensor"], workload["plan"]["data"], workload["plan"]["zero"]), (2, 8, 1))
        self.assertRegex(self.line_of("sequence_length"), r"// read from train.sh:9 \(--seq-length\)")
        self.assertIn("all_reduce.log", self.line_of("gpu"))
        self.assertIn("// assumed", self.line_of("technology"))

    def test_yaml_is_the_same_scenario(self):
        self.answer("init", "--from", *FILES, "-o", "mine.yaml")
        self.assertTrue(self.read("mine.yaml").startswith("# "))
        self.assertEqual(self.result("run", "mine.yaml")["scenario"], self.scenario(*FILES))

    def test_a_larger_cluster_keeps_the_plan_and_shows_the_best_beside_it(self):
        workload = self.scenario(*FILES, "--nodes", "8")["workload"]
        self.assertEqual(
            (workload["plan"]["tensor"], workload["plan"]["data"], workload["global_batch"]), (2, 32, 1024)
        )
        logged, best = self.result("compare", "mine.json")["results"]
        self.assertEqual((logged["name"], best["name"]), ("Logged plan", "Best plan"))
        self.assertLessEqual(best["step_time_s"], logged["step_time_s"])

        self.assertEqual(self.scenario(*FILES, "--nodes", "8", "--search")["workload"], best["scenario"]["workload"])
        self.assertEqual(self.result("compare", "mine.json")["results"][1]["step_time_s"], logged["step_time_s"])

    def test_a_batch_that_the_replicas_cannot_share_is_raised_aloud(self):
        # 96 nodes hold 768 / 2 = 384 replicas, and 3 x 384 is the first multiple from 1,024.
        self.assertIn("raised to 1152", self.call("init", "--from", *FILES, "--nodes", "96").stderr)
        self.assertEqual(self.scenario(*FILES, "--nodes", "96")["workload"]["global_batch"], 1152)

    def test_a_search_keeps_the_batch_that_it_is_given(self):
        # Eight nodes hold 32 replicas of the logged plan, which cannot share 16 sequences.
        self.assertEqual(
            self.scenario(*FILES, "--nodes", "8", "--global-batch", "16", "--search")["workload"]["global_batch"], 16
        )
        self.assertEqual(
            self.result("run", "mine.json", "--variant", "Logged plan")["scenario"]["workload"]["global_batch"], 32
        )

    def test_gpus_that_the_plan_cannot_use_stay_idle(self):
        self.change("train.sh", "TP=2", "TP=8")
        self.change("train.sh", "--sequence-parallel", "--pipeline-model-parallel-size 2")
        self.assertEqual(self.scenario(*FILES, "--nodes", "5")["workload"]["gpus"], 32)
        self.assert_refused(["init", "--from", *FILES, "--nodes", "1"], "16 GPUs or more")

    def test_a_job_keeps_its_size_on_a_larger_cluster_from_files(self):
        self.write("slurm.conf", "ClusterName=a\nNodeName=g[01-12] Gres=gpu:h100:8\nPartitionName=p Nodes=ALL\n")
        scenario = self.scenario("train.sh", "slurm.conf")
        self.assertEqual((scenario["cluster"]["nodes"], scenario["workload"]["gpus"]), (12, 16))
        self.assertIn("on 16 of 96 x", self.read("mine.json"))

    def test_what_a_script_leaves_to_a_command_is_asked_for_and_never_run(self):
        self.change("train.sh", "--seq-length 8192", "--seq-length $(touch ran; echo 8192)")
        done = self.call("init", "--from", "train.sh", "-o", "mine.json")
        self.assertIn("workload.sequence_length", done.stderr)
        self.assertRegex(self.line_of("sequence_length"), r"null,? +// TO ANSWER: train.sh:9")
        self.assert_refused(["run", "mine.json"], "sequence_length")
        self.assert_refused(["calibrate", *FILES, "-o", "profile.json"], "train.sh:9", "sequence_length")
        self.assertEqual(self.scenario("train.sh", "--sequence-length", "2048")["workload"]["sequence_length"], 2048)
        self.assertFalse((self.folder / "ran").exists())

    def test_a_job_whose_flags_cannot_be_read_is_not_taken_for_the_usual_one(self):
        self.write("job.sh", "#!/bin/bash\ntorchrun --nproc_per_node 8 pretrain_gpt.py $(cat model.args) --bf16\n")
        self.answer("init", "--from", "job.sh", "-o", "mine.json")
        for key in ("model", "sequence_length"):
            self.assertRegex(self.line_of(key), r"null,? +// TO ANSWER: job.sh:2")
        self.assert_refused(["run", "job.sh"], "init --from")

    def test_a_containers_gpus_do_not_size_the_job(self):
        self.change("train.sh", "#SBATCH --nodes=2\n#SBATCH --gpus-per-node=8\n", "")
        self.change(
            "train.sh",
            "srun torchrun --nnodes 2 --nproc_per_node 8",
            "docker run --gpus all a/b torchrun --nproc_per_node 4",
        )
        self.assertEqual(self.scenario("train.sh")["workload"]["gpus"], 4)

    def test_a_model_with_one_size_open_does_not_run(self):
        self.change("train.sh", "--num-layers 32", "--num-layers $(cat depth)")
        self.assertIn("$(cat depth)", self.call("init", "--from", "train.sh", "-o", "mine.json").stderr)
        self.assert_refused(["run", "mine.json"], "model")
        self.change("train.sh", "--num-layers $(cat depth)", "--num-layers 30")
        self.change("train.sh", "--vocab-size 128256", "")
        self.assertIn("vocab", self.call("init", "--from", "train.sh", "-o", "mine.json", "--force").stderr)
        self.assert_refused(["run", "mine.json"], "vocab")

    def test_every_kind_of_job_file_gives_a_scenario_that_runs(self):
        for path in sorted(ROOT.glob("tests/fixtures/trainers/*")):
            with self.subTest(path.name):
                self.answer("init", "--from", str(path), "-o", "mine.json", "--force")
                self.assertIn(f"read from {path}", self.read("mine.json"))
                self.answer("parts", "mine.json")

    def test_settings_that_are_not_modelled_are_listed(self):
        self.change("train.sh", "--bf16", "--bf16 --deterministic-mode")
        self.assertRegex(
            self.answer("init", "--from", "train.sh"), r"(?m)^// - train.sh:9: not modelled: .*deterministic"
        )

    def test_named_files_are_found_from_the_scenarios_folder(self):
        (self.folder / "out").mkdir()
        self.write("jobs.csv", "submit,gpus,duration\n0,16,3600\n0,16,3600\n")
        self.write("quotes.csv", (ROOT / "tests/fixtures/scenarios/quotes.csv").read_text("utf-8"))
        text = self.call("init", "--from", "jobs.csv", "quotes.csv", "-o", "out/q.json")
        self.assertIn('"../quotes.csv"', self.read("out/q.json"), text.stderr)
        # The cluster holds the largest job, so the second waits for the first: (0 + 3600) / 2.
        self.assertEqual(self.result("run", "out/q.json")["wait_s"]["mean"], 1800)

    def test_a_files_name_stays_in_its_comment(self):
        name = self.write('a\n"cluster": 1, .sh', self.read("train.sh"))
        self.assertEqual(self.scenario(name)["workload"]["global_batch"], 1024)

    def test_bad_input(self):
        self.assert_refused(["init", "--from", "absent.sh"], "absent.sh")
        self.assert_refused(["init", "--from", "train.sh", "-o", "train.sh", "--force"], "destroy an input")
        self.assert_refused(["init", "--from", self.save({"workload": {}})], "a scenario already")
        self.assert_refused(["init", "--nodes", "2", "--gpus", "16"], "--nodes")

    def test_one_command_calibrates_and_predicts(self):
        answer = self.result("calibrate", *FILES, "--nodes", "2", "-o", "profile.json")
        logged, best = answer["prediction"]["results"]
        # At the size that ran, the prediction is the log's median step.
        self.assertAlmostEqual(logged["step_time_s"] / 58.0113, 1, delta=0.02)
        self.assertEqual(best["name"], "Best plan")
        self.assertTrue(any("InfiniBand" in warning for warning in answer["warnings"]))
        self.answer("init", "--from", *FILES, "-o", "mine.json")
        again = self.result("run", "mine.json", "--profile", "profile.json")
        self.assertAlmostEqual(again["step_time_s"] / logged["step_time_s"], 1, delta=1e-6)

    def test_a_script_says_what_ran_even_beside_a_scenario_of_another_size(self):
        self.answer("init", "--from", *FILES, "--nodes", "128", "-o", "large.json")
        self.answer("calibrate", *FILES, "-o", "a.json")
        self.answer("calibrate", *FILES, "--scenario", "large.json", "-o", "b.json")
        self.assertEqual(json.loads(self.read("a.json"))["parameters"], json.loads(self.read("b.json"))["parameters"])

    def fitted(self, *words):
        answer = self.result("calibrate", *words, "-o", "p.json")
        return json.loads(self.read("p.json"))["parameters"], " ".join(answer["warnings"])

    def test_a_run_is_fitted_at_its_own_size_whatever_the_cluster(self):
        alone, _ = self.fitted("train.sh", "train.log", "--gpu", "h100-sxm")
        self.write("one.conf", "ClusterName=a\nNodeName=g1 Gres=gpu:h100:8\n")
        self.write("two.conf", "ClusterName=a\nNodeName=g[1-9] Gres=gpu:h100:8\nNodeName=o[1-2] Gres=gpu:a100:4\n")
        for more in (["one.conf"], ["two.conf"], ["--gpu", "h100-sxm", "--set", "cluster.nodes=128"]):
            with self.subTest(more):
                self.assertEqual(self.fitted("train.sh", "train.log", *more)[0], alone)

    def test_a_job_of_one_node_goes_with_a_test_of_two(self):
        self.change("train.sh", "--nnodes 2", "--nnodes 1")
        self.change("train.sh", "--nodes=2", "--nodes=1")
        self.assertIn("InfiniBand", self.fitted(*FILES)[1])

    def test_what_calibrate_cannot_use_is_said(self):
        self.write("again.log", self.read("train.log"))
        self.write("one.conf", "ClusterName=a\nNodeName=g1 Gres=gpu:h100:8\n")
        self.answer("init", "--from", *FILES, "--gpu", "h200-sxm", "-o", "site.json")
        _, warnings = self.fitted(*FILES, "again.log", "one.conf", "--scenario", "site.json")
        for words in ("again.log does not say how many GPUs ran", "one.conf is left out", "it ran on h100-sxm"):
            self.assertIn(words, warnings)
        self.assert_refused(["validate", *FILES, "p.json"], "--profile")

    def test_a_batch_for_each_gpu_is_counted_over_the_job_and_not_the_cluster(self):
        self.write(
            "job.toml",
            '# for 16 A100 GPUs\n[model]\nname = "llama3"\nflavor = "8B"\n[training]\nlocal_batch_size = 2\nseq_len = 8192\n[parallelism]\ndata_parallel_shard_degree = -1\ntensor_parallel_degree = 1\n',
        )
        self.write("big.conf", "ClusterName=a\nNodeName=g[1-64] Gres=gpu:h100:8\n")
        scenario = self.scenario("job.toml", "big.conf", "--set", "workload.gpus=128")
        self.assertEqual(
            (scenario["workload"]["global_batch"], scenario["cluster"]["node"]["gpu"]["name"]), (2 * 128, "h100-sxm")
        )

    def test_calibrate_never_guesses_the_gpu(self):
        self.assert_refused(["calibrate", "train.sh", "train.log", "-o", "profile.json"], "--gpu")
        self.assertFalse((self.folder / "profile.json").exists())
        done = self.call(
            "calibrate", "train.sh", "-", "--gpu", "h100-sxm", "-o", "p.json", stdin=self.read("train.log")
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    @unittest.skipUnless(SAMPLES.is_dir(), "the samples are absent")
    def test_every_sample_gives_a_scenario_that_loads_or_asks(self):
        for path in sorted([*SAMPLES.glob("jobs/*"), *SAMPLES.glob("clusters/*")]):
            with self.subTest(path.name):
                self.answer("init", "--from", str(path), "-o", "mine.json", "--force")
                asks = ": null" in self.read("mine.json")
                self.assertEqual(self.call("parts", "mine.json").returncode, 2 if asks else 0)


if __name__ == "__main__":
    unittest.main()
