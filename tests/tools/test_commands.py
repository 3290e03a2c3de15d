"""What each command answers, in each of its formats."""

import csv
import io
import json
import re
import unittest
from operator import itemgetter

from program import COLLECTIVE, SWEEP, VARIANTS, ProgramTest, training


def rows_of(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text)))


class Run(ProgramTest):
    def test_text_and_csv_hold_the_figures_of_the_json(self) -> None:
        file = self.save(training())
        result = self.result("run", file)
        text = self.answer("run", file)
        self.assert_readable(text)
        busiest = max(result["tiers"], key=itemgetter("mean_load"))
        for phrase in (f"{result['tokens_per_s']:,.0f}", f"{result['mfu']:.1%}", f"{busiest['mean_load']:.1%} full"):
            self.assertIn(phrase, text)
        self.assertIn("What binds is", text)
        (row,) = rows_of(self.answer("run", file, "--csv"))
        self.assertEqual(float(row["step_time_s"]), result["step_time_s"])
        self.assertEqual([float(row[f"step_time_{end}_s"]) for end in ("low", "high")], result["step_time_interval_s"])
        self.assertEqual(float(row["run_usd"]), result["cost"]["run_usd"])

    def test_a_resolved_scenario_on_standard_input_gives_the_same_figures(self) -> None:
        first = self.result("run", self.save(training()))
        again = json.loads(self.answer("run", "-", "--json", stdin=json.dumps(first["scenario"])))
        for key in ("step_time_s", "breakdown_s", "memory", "cost"):
            self.assertEqual(again[key], first[key])

    def test_flags_may_stand_before_the_file_and_set_may_be_repeated(self) -> None:
        file = self.save(training())
        result = self.result("run", "--set", "cluster.nodes=2", "--set=workload.global_batch=32", file, "--seed", "7")
        scenario = result["scenario"]
        self.assertEqual((scenario["cluster"]["nodes"], scenario["workload"]["global_batch"]), (2, 32))
        self.assertEqual(scenario["seed"], 7)

    def test_of_a_file_with_variants_it_runs_the_base_or_the_one_named(self) -> None:
        file = self.save(training(variants=VARIANTS))
        self.assertIn("rackcast compare offer.json", " ".join(self.answer("run", file).split()))
        self.assertEqual(self.result("run", file)["scenario"]["cluster"]["node"]["nics"], 8)
        self.assertEqual(self.result("run", file, "--variant", "slow nics")["scenario"]["cluster"]["node"]["nics"], 1)
        self.assert_refused(["run", file, "--variant", "Slow NIC"], "Slow NICs")

    def test_a_cluster_of_cpus_has_sockets(self) -> None:
        text = self.answer("run", self.save(training(cluster={"nodes": 16, "node": {"gpu": "xeon-8480", "gpus": 2}})))
        self.assertRegex(text, r"\n  Sockets +32\n")
        self.assertNotIn("GPU", text)

    def test_a_collective_prints_the_columns_of_nccl_tests(self) -> None:
        file = self.save(COLLECTIVE)
        seconds = self.result("run", file)["points"][-1]["time_s"]
        text = self.answer("run", file)
        self.assertRegex(text, r"size \(B\) +time \(us\) +algbw \(GB/s\) +busbw \(GB/s\)")
        algorithm = 2**30 / seconds / 1e9
        bus = algorithm * 2 * 31 / 32  # an all-reduce over 32 ranks
        self.assertRegex(text, rf"1073741824 +{seconds * 1e6:.1f} +{algorithm:.2f} +{bus:.2f} ")
        self.assertIn("saturates", text)
        self.assertEqual([row["bytes"] for row in rows_of(self.answer("run", file, "--csv"))][:2], ["1024", "1048576"])

    def test_the_timeline_spans_the_step_and_no_slices_overlap(self) -> None:
        file = self.save(training())
        result = self.result("run", file, "--timeline", "trace.json")
        self.assertEqual(result, self.result("run", file))
        events = json.loads(self.read("trace.json"))["traceEvents"]
        ends: dict[int, float] = {}
        for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["ts"], e["dur"])):
            self.assertGreaterEqual(event["ts"], ends.get(event["tid"], 0) - 1e-4)
            ends[event["tid"]] = event["ts"] + event["dur"]
        self.assertAlmostEqual(max(ends.values()) / 1e6 / result["step_time_s"], 1, delta=0.02)
        self.assertIn("compute", [e["args"]["name"] for e in events if e["name"] == "thread_name"])
        self.assertTrue(any(e["ph"] == "C" and e["args"]["load"] > 0 for e in events))


class Compare(ProgramTest):
    def test_the_verdict_comes_before_the_table(self) -> None:
        file = self.save(training(variants=VARIANTS))
        verdict = self.result("compare", file)["verdict"]
        self.assertEqual(verdict["fastest"], "Fast NICs")
        text = self.answer("compare", file)
        self.assert_readable(text)
        heading = " ".join(text.split("Side by side")[0].split())
        self.assertTrue(verdict["reason"].startswith("Choose Fast NICs"))
        for sentence in re.split(r"(?<=\.) ", verdict["reason"]):
            self.assertIn(sentence, heading)
        first, second = rows_of(self.answer("compare", file, "--csv"))
        self.assertEqual([first["name"], second["name"]], list(VARIANTS))
        self.assertAlmostEqual(
            float(second["speed_against_first"]), float(first["step_time_s"]) / float(second["step_time_s"])
        )

    def test_several_files_on_any_number_of_threads(self) -> None:
        files = [self.save(training(), "a.json"), self.save(training(variants=VARIANTS), "b.json")]
        one = self.result("compare", *files, "--threads", "1")
        self.assertEqual(len(one["results"]), 3)
        self.assertEqual(one, self.result("compare", *files, "--threads", "4"))

    def test_many_variants_with_long_names_still_fit(self) -> None:
        variants = {f"The offer with {n} nodes, as quoted in March": {"cluster": {"nodes": n}} for n in (1, 2, 4, 8)}
        for count in (1, 3):
            many = {f"{name} #{i}": patch for name, patch in variants.items() for i in range(count)}
            self.assert_readable(self.answer("compare", self.save(training(variants=many))))

    def test_six_variants_stand_side_by_side_in_a_terminal(self) -> None:
        variants = {f"Offer {nics}, as quoted": {"cluster": {"node": {"nics": nics}}} for nics in (1, 2, 4, 8)}
        text = self.answer("compare", self.save(training(variants={**variants, **VARIANTS})))
        self.assertRegex(text, r"\n  Step time( +[\d.]+ m?s){6}\n")

    def test_a_name_is_no_formula_and_no_escape_sequence(self) -> None:
        file = self.save(training(variants={"=SUM(A1)": {}, "red\x1b[31m": {}}))
        self.assertEqual(rows_of(self.answer("compare", file, "--csv"))[0]["name"], "'=SUM(A1)")
        self.assertIn(r"red\x1b[31m", self.answer("compare", file))


class Searches(ProgramTest):
    def test_plan_gives_the_winner_as_megatron_flags(self) -> None:
        file = self.save(training())
        results = self.result("plan", file, "--top", "3")["results"]
        self.assertEqual(len(results), 3)
        text = self.answer("plan", file, "--top", "3", "--timeline", "trace.json")
        self.assert_readable(text)
        self.assertIn(f"--tensor-model-parallel-size {results[0]['plan']['tensor']}", text)
        self.assertIn("Why the others lose", text)
        self.assertIn('"ph":"X"', self.read("trace.json"))

    def test_design_keeps_to_the_budget(self) -> None:
        file = self.save(training(sweep={"cluster.nodes": [1, 2, 4, 8]}, design={"budget_usd": 2e6}))
        rows = rows_of(self.answer("design", file, "--csv"))
        self.assertEqual([row["gpus"] for row in rows], ["32", "16", "8"])  # a node is over $250,000, so 8 are too dear
        text = self.answer("design", file)
        self.assert_readable(text)
        self.assertIn("within $2.00M is 4 nodes", text)

    def test_design_does_not_vary_an_object_that_is_set(self) -> None:
        file = self.save(training(design={"budget_usd": 1.5e6}))
        results = self.result("design", file, "--set", "cluster.node=dgx-h100", "--set", "cluster.fabric=roce")[
            "results"
        ]
        clusters = [result["scenario"]["cluster"] for result in results]
        self.assertEqual({cluster["fabric"]["technology"] for cluster in clusters if "fabric" in cluster}, {"roce"})
        self.assertEqual({cluster["node"]["gpus"] for cluster in clusters}, {8})

    def test_a_sweep_has_a_row_for_each_point_valid_or_not(self) -> None:
        file = self.save(training(sweep=SWEEP))
        rows = rows_of(self.answer("sweep", file, "--csv"))
        self.assertEqual([row["cluster.nodes"] for row in rows], ["1", "1", "2", "2", "4", "4"])
        self.assertEqual(["global_batch" in row["error"] for row in rows], [False, True] * 3)
        self.assertEqual(float(rows[4]["step_time_s"]), self.result("run", file)["step_time_s"])
        text = self.answer("sweep", file)
        self.assert_readable(text)
        self.assertIn("Fastest: nodes 4, global_batch 64.", text)

    def test_a_point_that_exceeds_memory_wins_no_sweep(self) -> None:
        # Without recomputation a step is faster, but 32 layers of 65,536 tokens keep hundreds of GB on one GPU.
        scenario = training(sweep={"workload.plan.recompute": ["none", "full"]})
        scenario["workload"].update(sequence_length=65536, global_batch=32, plan={"zero": 3})
        file = self.save(scenario)
        none, full = self.result("sweep", file)["results"]
        self.assertEqual((none["memory"]["fits"], full["memory"]["fits"]), (False, True))
        self.assertLess(none["step_time_s"], full["step_time_s"])
        text = self.answer("sweep", file)
        self.assertIn("Fastest: recompute full. Cheapest: recompute full.", text)
        self.assertIn("(too much)", text)

    def test_an_overloaded_point_wins_no_sweep(self) -> None:
        # 100 prompts of 1,000 tokens a second are 1.4 PFLOP/s, more than one H100 has. Being full, it is the cheaper.
        workload = {
            "kind": "serving",
            "model": "llama-3.1-8b",
            "input_tokens": 1000,
            "output_tokens": 10,
            "load": {"kind": "poisson", "requests_per_s": 100},
            "plan": {"tensor": 1},
        }
        cluster = {"nodes": 1, "node": {"gpu": "h100-sxm"}}
        file = self.save({"workload": workload, "cluster": cluster, "sweep": {"cluster.node.gpus": [1, 8]}})
        one, eight = self.result("sweep", file)["results"]
        self.assertEqual((one["overloaded"], eight["overloaded"]), (True, False))
        self.assertLess(one["cost"]["usd_per_million_tokens"], eight["cost"]["usd_per_million_tokens"])
        self.assertIn("Cheapest: gpus 8.", self.answer("sweep", file))

    def test_merged_shards_are_the_whole_sweep(self) -> None:
        file = self.save(training(sweep=SWEEP))
        shards = [f"{i}.json" for i in (1, 2, 3)]
        for i, name in enumerate(shards, 1):
            (self.folder / name).write_text(self.answer("sweep", file, "--shard", f"{i}/3", "--json"), encoding="utf-8")
        for flag in ("--json", "--csv"):
            self.assertEqual(self.answer("merge", *shards, flag), self.answer("sweep", file, flag))
        self.assert_refused(["merge", shards[0], shards[2]], "2")

    def test_the_slurm_script_passes_the_flags_on(self) -> None:
        script = self.answer("sweep", self.save(training(sweep=SWEEP)), "--slurm", "3", "--set", "name=it's $HOME")
        self.assertIn("#SBATCH --array=1-3", script)
        self.assertIn(r"'name=it'\''s $HOME'", script)


class Lookups(ProgramTest):
    def test_parts_needs_only_a_cluster_and_its_sheet_is_read_back(self) -> None:
        scenario = {"cluster": training()["cluster"]}
        file = self.save(scenario)
        capital = self.result("parts", file)["capital_usd"]
        self.assertIn(f"${capital:,.0f}", self.answer("parts", file))
        (self.folder / "quotes.csv").write_text(self.answer("parts", file, "--csv"), encoding="utf-8")
        quoted = self.result("parts", file, "--set", "cost.prices=quotes.csv")
        self.assertAlmostEqual(quoted["capital_usd"], capital, delta=1)

    def test_catalog(self) -> None:
        self.assert_readable(self.answer("catalog"))
        self.assertIn("h200-sxm", self.answer("catalog", "gpus"))
        self.assertIn(
            self.result("catalog", "H100-SXM")["entries"][0]["source"][:30], self.answer("catalog", "h100-sxm")
        )
        self.assert_refused(["catalog", "h100-smx"], "h100-sxm")

    def test_init_writes_a_scenario_that_compares(self) -> None:
        for flags in (list[str](), ["--gpus", "4"], ["--gpu", "v100", "--technology", "roce", "--tokens", "2T"]):
            with self.subTest(flags):
                self.answer("init", *flags, "-o", "mine.json", "--force")
                self.assertEqual(len(self.result("compare", "mine.json")["results"]), 2)
        self.assert_refused(["init", "-o", "mine.json"], "--force")
        self.assert_refused(["init", "--gpu", "h100-smx"], "h100-sxm")

    def test_schema_and_reference(self) -> None:
        self.assertIn("cluster", json.loads(self.answer("schema"))["properties"])
        self.assertIn("oversubscription", self.answer("reference"))


if __name__ == "__main__":
    unittest.main()
