"""Each function and keyword against the command line, each kind of input, and bad input."""

import json
import os
import pickle
import unittest
from decimal import Decimal
from pathlib import Path

import numpy
from program import ROOT, SWEEP, TRAINING, VARIANTS, ProgramTest, manual_files, training

import rackcast

INPUTS = ROOT / "tests/compatibility/inputs"
RECORDS = INPUTS / "few-records.jsonl"


class InFolder(ProgramTest):
    def setUp(self):
        super().setUp()
        os.chdir(self.folder)
        self.addCleanup(os.chdir, ROOT)

    def assert_as_printed(self, answer, *words):
        self.assertEqual(answer.json, self.answer(*map(str, words), "--json"))


class Commands(InFolder):
    def test_the_flags_are_keywords(self):
        scenario = training(variants=VARIANTS)
        scenario["cluster"].update(nodes=2, placement="scattered")
        file = self.save(scenario)
        answer = rackcast.run(file, set={"workload.global_batch": 32, "name": "12"}, seed=7, variant="Slow NICs")
        sets = ["--set", "workload.global_batch=32", "--set", 'name="12"']
        self.assert_as_printed(answer, "run", file, *sets, "--seed", 7, "--variant", "Slow NICs")
        self.assertEqual((answer.global_batch, answer.scenario.seed, answer.scenario.cluster.node.nics), (32, 7, 1))
        self.assert_as_printed(rackcast.run(file, every_rank=True, threads=1), "run", file, "--every-rank")
        self.assertEqual(rackcast.run(file, set=["cluster.nodes=1"]).gpus, 8)
        flows = {"workload": {"kind": "flows", "flows": [{"from": 0, "to": 8, "size": "1 MB"}]}}
        flows["cluster"] = scenario["cluster"]
        on_rates = rackcast.run(self.save(flows), network="rates")
        self.assert_as_printed(on_rates, "run", "offer.json", "--network", "rates")
        self.assertNotEqual(on_rates, rackcast.run("offer.json"))

    def test_each_study(self):
        file = self.save(training(sweep=SWEEP, design={"budget_usd": 5e6}))
        other = self.save(training(name="Other"), "other.json")
        self.assert_as_printed(rackcast.compare(file, other), "compare", file, other)
        self.assert_as_printed(rackcast.sweep(file), "sweep", file)
        self.assert_as_printed(rackcast.design(file), "design", file)
        self.assert_as_printed(rackcast.parts(file), "parts", file)
        small = {"workload.model": "gpt2", "workload.sequence_length": 1024, "cluster.nodes": 1}
        sets = [word for key in small for word in ("--set", f"{key}={small[key]}")]
        plans = rackcast.plan(file, top=2, set=small)
        self.assert_as_printed(plans, "plan", file, "--top", 2, *sets)
        self.assertEqual(len(plans.results), 2)
        exported = rackcast.export(file, "step", set=small)
        self.assertTrue(Path("step.7.et").exists())
        self.assert_as_printed(exported, "export", file, "-o", "step", *sets)

    def test_shards_merge_into_the_whole(self):
        scenario = training(sweep=SWEEP)
        rackcast.sweep(scenario, shard="2/2").save("second.json")
        merged = rackcast.merge(rackcast.sweep(scenario, shard="1/2"), "second.json")
        self.assertEqual(merged.json, rackcast.sweep(scenario).json)

    def test_the_shards_of_a_design_merge_into_a_design(self):
        file = self.save(training(sweep=SWEEP))
        first = rackcast.shard("design", file, part="1/2")
        self.assert_as_printed(first, "design", file, "--shard", "1/2")
        rackcast.shard("design", file, part="2/2").save("second.json")
        merged, whole = rackcast.merge(first, "second.json"), rackcast.design(file)
        self.assertIsInstance(merged, rackcast.Design)
        self.assertEqual((merged.json, merged.csv), (whole.json, whole.csv))

    def test_measurements_as_files_and_as_dicts(self):
        self.assert_as_printed(rackcast.inspect(INPUTS / "nccl.log"), "inspect", INPUTS / "nccl.log")
        config = INPUTS / "config.json"
        self.assertEqual(
            rackcast.inspect(json.loads(config.read_text())).model.parameters, rackcast.inspect(config).model.parameters
        )
        self.assertEqual(rackcast.inspect("node-size").kind, "scenario")
        south = rackcast.validate(RECORDS, family="south")
        self.assert_as_printed(south, "validate", RECORDS, "--family", "south")
        records = [json.loads(line) for line in RECORDS.read_text().splitlines()]
        self.assertEqual(rackcast.validate(records, without_family=["north"]).records, south.records)
        self.assertEqual(len(rackcast.validate(records[0], from_priors=True).records), 1)
        log = INPUTS / "nccl.log"
        ran = {"cluster": {"nodes": 2, "node": {"gpu": "h100-sxm", "gpus": 2}}}
        self.assert_as_printed(rackcast.validate(log, scenario=ran), "validate", log, "--scenario", self.save(ran))

    def test_a_calibration_is_a_profile(self):
        record = json.loads(RECORDS.read_text().splitlines()[0])
        Path("one.jsonl").write_text(json.dumps(record))
        fitted = rackcast.calibrate("one.jsonl")
        self.assertEqual(os.listdir(), ["one.jsonl"])
        self.assertNotIn("Wrote", str(fitted))
        self.assert_as_printed(fitted, "calibrate", "one.jsonl", "-o", "printed.json")
        rackcast.calibrate("one.jsonl", output=Path("saved.json"))
        self.assertEqual(self.read("saved.json"), self.read("printed.json"))
        file = self.save(record["scenario"])
        expected = self.answer("run", file, "--profile", "printed.json", "--json")
        self.assertNotEqual(expected, rackcast.run(file).json)
        for profile in (fitted, pickle.loads(pickle.dumps(fitted)), fitted.to_profile(), Path("saved.json")):
            self.assertEqual(rackcast.run(file, profile=profile).json, expected)
        with self.assertRaisesRegex(rackcast.ScenarioError, "also an input"):
            rackcast.calibrate("one.jsonl", output="./one.jsonl")

    def test_what_is_built_in(self):
        self.assert_as_printed(rackcast.catalog("gpus"), "catalog", "gpus")
        self.assert_as_printed(rackcast.examples(), "examples")
        self.assertEqual(rackcast.example("node-size"), self.result("examples", "node-size"))
        self.assertEqual(f"rackcast {rackcast.__version__}\n", self.answer("--version"))

    def test_init(self):
        scenario = rackcast.init(model="gpt2", gpus=numpy.int64(16), global_batch=128, tokens="2B", output="new.json")
        flags = ["--model", "gpt2", "--gpus", "16", "--global-batch", "128", "--tokens", "2B"]
        self.assertEqual(self.read("new.json"), self.answer("init", *flags))
        self.assertEqual((scenario["cluster"]["gpus"], scenario["workload"]["global_batch"]), (16, 128))
        with self.assertRaisesRegex(rackcast.ScenarioError, "force=True"):
            rackcast.init(output="new.json")
        rackcast.init(output="new.json", force=True)
        self.assertEqual(self.read("new.json"), self.answer("init"))

    def test_a_users_files_give_the_commands_scenario_and_prediction(self):
        for name, text in manual_files("your-files.md").items():
            Path(name).write_text(text)
        files = ["train.sh", "train.log", "all_reduce.log"]
        with self.assertWarnsRegex(UserWarning, "technology"):
            scenario = rackcast.init(files, nodes=4, set={"cost.years": 3}, output="mine.yaml")
        self.assertEqual((scenario["cluster"]["nodes"], scenario["cost"]["years"]), (4, 3))
        self.assertEqual(rackcast.run(scenario).step_time_s, self.result("run", "mine.yaml")["step_time_s"])
        fitted = rackcast.calibrate(files, nodes=4, search=True, technology="roce")
        flags = ["--nodes", "4", "--search", "--technology", "roce", "-o", "printed.json"]
        self.assertEqual(fitted.json, self.answer("calibrate", *files, *flags, "--json"))
        self.assertEqual([row.name for row in fitted.prediction.results], ["Best plan", "Logged plan"])


class Sources(InFolder):
    def test_a_dict_a_path_and_text_are_alike(self):
        scenario = training(name="Öffer")
        expected = self.answer("run", self.save(scenario, "büro.json"), "--json")
        for source in (scenario, "büro.json", self.folder / "büro.json", "// A comment\n" + json.dumps(scenario)):
            self.assertEqual(rackcast.run(source).json, expected)

    def test_an_answers_scenario_runs_again(self):
        first = rackcast.run(TRAINING)
        self.assertEqual(rackcast.run(first.scenario).step_time_s, first.step_time_s)

    def test_several_dicts_as_a_list(self):
        both = [training(name="A"), training(name="B")]
        self.assertEqual([result.name for result in rackcast.compare(both).results], ["A", "B"])

    def test_numpy_and_other_numbers(self):
        scenario = training(sweep={"cluster.nodes": numpy.array([2, 4]), "workload.global_batch": range(64, 65)})
        scenario["workload"].update(sequence_length=numpy.int32(4096), tokens=Decimal("1e11"))
        scenario["workload"]["plan"].update(tensor=numpy.float64(2), overlap_data=numpy.bool_(True))
        swept = rackcast.sweep(scenario, set={"cost.utilization": numpy.float32(0.5)}, seed=numpy.int64(1))
        plain = rackcast.run(TRAINING, set={"cost.utilization": 0.5, "workload.plan.overlap_data": True})
        self.assertEqual(swept.results[1].cost, plain.cost)

    def test_a_dict_finds_files_from_the_working_folder(self):
        Path("config.json").write_text((INPUTS / "config.json").read_text())
        answer = rackcast.run(TRAINING, set={"workload.model": Path("config.json")})
        self.assertEqual(answer.model.parameters, rackcast.inspect("config.json").model.parameters)

    def test_an_example_in_place_of_a_missing_file_warns(self):
        with self.assertWarnsRegex(UserWarning, "built-in example") as caught:
            rackcast.parts("node-size.json")
        self.assertEqual(caught.filename, __file__)


class BadInput(InFolder):
    def test_the_error_is_the_command_lines(self):
        scenario = training()
        scenario["cluster"]["node"]["gpu"] = "h100-sxn"
        with self.assertRaises(rackcast.ScenarioError) as caught:
            rackcast.run(self.save(scenario))
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual(f"rackcast: {error}\n", self.call("run", "offer.json").stderr)
        self.assertIsInstance(error, ValueError)
        self.assertEqual(error.key, "cluster.node.gpu")
        self.assertIn("h100-sxm", error.remedy)
        with self.assertRaisesRegex(rackcast.ScenarioError, "^cluster.node.gpu = "):
            rackcast.run(scenario)
        with self.assertRaisesRegex(rackcast.ScenarioError, "^scenario 2: cluster.node.gpu = "):
            rackcast.compare(TRAINING, scenario)

    def test_every_mistake_is_one_exception(self):
        itself = {}
        itself["cluster"] = itself
        Path("binary.json").write_bytes(b'{"\xff\xfe": 1}')
        for phrase, source, keywords in [
            ("did you mean the example node-size", "node-sise", {}),
            ("give a dict, a path", None, {}),
            ("give a dict, a path", [TRAINING], {}),
            ("no file can have this name", "a\0b", {}),
            ("no file can have this name", "", {}),
            ("no such file", "\udcff.json", {}),
            ("binary.json", "binary.json", {}),
            ("scenario.json:1", '{"workload": ', {}),
            ("holds itself", itself, {}),
            ("cost.years = nan", training(cost={"years": numpy.nan}), {}),
            ("cost.years = {4}", training(cost={"years": {4}}), {}),
            ("cannot name a key", {(1, 2): 3}, {}),
            ("cluster.ndoes = 2: there is no such key", TRAINING, {"set": {"cluster.ndoes": 2}}),
            ("set = 3", TRAINING, {"set": 3}),
            ("seed = -1", TRAINING, {"seed": -1}),
            ("threads = 1.5", TRAINING, {"threads": 1.5}),
            ("threads = '2'", TRAINING, {"threads": "2"}),
            ("every_rank = 'no'", TRAINING, {"every_rank": "no"}),
            ("rates or queues", TRAINING, {"network": "packets"}),
            ("no such variant", TRAINING, {"variant": "B"}),
            ("absent.json", TRAINING, {"profile": "absent.json"}),
            ("progress = 'bar'", TRAINING, {"progress": "bar"}),
        ]:
            with self.subTest(phrase), self.assertRaises(rackcast.ScenarioError) as caught:
                rackcast.run(source, **keywords)
            self.assertIn(phrase, str(caught.exception))
        for call in (
            rackcast.compare,
            rackcast.calibrate,
            rackcast.merge,
            lambda: rackcast.validate([]),
            lambda: rackcast.validate(RECORDS, cross_validate="days"),
            lambda: rackcast.plan(TRAINING, top=0),
            lambda: rackcast.sweep(training(sweep=SWEEP), shard="3/2"),
            lambda: rackcast.shard("plan", TRAINING, part="1/2"),
            lambda: rackcast.shard("design", training(sweep=SWEEP), part=""),
            lambda: rackcast.inspect("absent.log"),
            lambda: rackcast.catalog("h1000"),
            lambda: rackcast.example("none"),
            lambda: rackcast.init(gpu="h1000"),
        ):
            self.assertRaises(rackcast.ScenarioError, call)


if __name__ == "__main__":
    unittest.main()
