"""A trace's way through the program: exported, inspected, packed, replayed and cut short."""

import gzip
import unittest

from program import ProgramTest, training


class Traces(ProgramTest):
    def test_export_inspect_and_replay(self) -> None:
        scenario = training()
        scenario["workload"].update(model="gpt2", sequence_length=1024, global_batch=16)
        exported = self.result("export", self.save(scenario), "-o", "step")

        whole = self.result("inspect", "step")
        self.assertEqual((whole["kind"], whole["files"], whole["ranks"]), ("chakra_trace", 32, 32))
        self.assertEqual(whole["compute_nodes"], exported["compute_nodes"])
        self.assertIn([0, 1], whole["groups"].values())
        self.assertEqual(self.result("inspect", "step.5.et")["files"], 1)
        self.assert_readable(self.answer("inspect", "step"))

        plain = self.folder / "step.3.et"
        content = plain.read_bytes()
        (self.folder / "step.3.et.gz").write_bytes(gzip.compress(content))
        plain.unlink()
        replay = self.save(training(workload={"kind": "trace", "chakra": "step", "groups": "step.groups.json"}))
        result = self.result("run", replay)
        self.assertAlmostEqual(result["step_time_s"] / exported["step_time_s"], 1, delta=0.02)
        self.assertAlmostEqual(sum(result["breakdown_s"].values()), result["step_time_s"])

        plain.write_bytes(content[: len(content) // 2])
        self.assert_refused(["run", replay], "step.3.et", "offset")
        self.assert_refused(["inspect", "step.3.et"], "step.3.et", "offset")


if __name__ == "__main__":
    unittest.main()
