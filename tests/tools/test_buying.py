"""Answers that a buyer acts on, through the real program."""

import unittest

from program import ProgramTest

JOB = {"model": "llama-3.1-8b", "sequence_length": 4096, "global_batch": 32, "plan": {"tensor": 2, "zero": 1}}


def quoted(node, technology, usd):
    return {"cluster": {"node": node, "fabric": {"technology": technology}}, "cost": {"quote_usd": usd}}


class Buying(ProgramTest):
    def compare(self, variants):
        return self.answer("compare", self.save({"cluster": {"nodes": 2}, "workload": JOB, "variants": variants}))

    def test_of_two_equally_fast_quotes_the_cheaper_is_chosen(self):
        variants = {
            "slow": quoted("dgx-h100", "infiniband", 560e3),
            "ib": quoted("dgx-b200", "infiniband", 1000e3),
            "roce": quoted("dgx-b200", "roce", 950e3),
        }
        self.assertIn("Choose roce", self.compare(variants))

    def test_quotes_do_not_hide_what_a_node_or_a_network_is_worth(self):
        prices = {
            ("h100", "infiniband"): 600e3,
            ("h100", "roce"): 560e3,
            ("b200", "infiniband"): 1e6,
            ("b200", "roce"): 950e3,
        }
        text = self.compare({f"{gpu} {net}": quoted(f"dgx-{gpu}", net, usd) for (gpu, net), usd in prices.items()})
        self.assertNotIn("No two variants differ", text)
        self.assertIn("What each difference is worth", text)

    def test_a_queued_server_has_the_replicas_that_its_own_gpus_hold(self):
        load = {"kind": "closed-loop", "concurrency": 16}
        server = {"kind": "serving", "model": "llama-3.1-8b", "input_tokens": 500, "output_tokens": 100, "load": load}

        def end_on(nodes):
            job = {"submit": 0, "gpus": 8, "tokens": 1e7, "workload": {**server, "plan": {"tensor": 1}}}
            scenario = {"cluster": {"nodes": nodes, "node": "dgx-h100"}, "workload": {"kind": "queue", "jobs": [job]}}
            return self.result("run", self.save(scenario))["jobs"][0]["end_s"]

        self.assertAlmostEqual(end_on(2) / end_on(1), 1, delta=1e-6)

    def test_run_and_plan_find_the_same_trainer_for_rl(self):
        sizes = {"responses": 128, "train_batch": 64, "prompt_tokens": 115, "response_tokens": 500, "max_tokens": 1024}
        job = {"kind": "rl", "model": "llama-3.1-8b", "plan": "auto", "rollout": {"plan": {"tensor": 1}}, **sizes}
        file = self.save({"cluster": {"nodes": 2, "node": "dgx-h100"}, "workload": job})
        best = self.result("plan", file)["results"][0]["step_time_s"]
        self.assertAlmostEqual(self.result("run", file)["step_time_s"] / best, 1, delta=1e-9)


if __name__ == "__main__":
    unittest.main()
