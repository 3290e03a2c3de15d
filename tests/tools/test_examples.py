"""Every study that ships is answered, by its name alone, away from the checkout."""

import unittest

import doors
from program import ROOT, ProgramTest, training
from trainer_rules import broken_rules


class Examples(ProgramTest):
    def test_every_example_is_built_in_and_answered(self) -> None:
        listed = self.result("examples")["examples"]
        files = {path.stem: path for path in (ROOT / "scenarios/examples").glob("*.json")}
        self.assertIn("node-size", files)
        self.assertEqual({example["name"] for example in listed}, set(files))
        for example in listed:
            with self.subTest(example["name"]):
                self.assertEqual(self.answer("examples", example["name"]), files[example["name"]].read_text("utf-8"))
                if example["command"] != "design":  # those are long, and have a test of their own
                    self.assert_example_answered(example)
        self.assertGreater(self.plans_checked, 40)

    @unittest.skipUnless(doors.PYTHON_BUILT, "the build has no RACKCAST_PYTHON")
    def test_the_doors_notice_another_answer(self) -> None:
        self.save(training(), "node-size")  # the program prefers this file, which the other doors do not read
        with self.assertRaisesRegex(AssertionError, "and the command line differ"):
            doors.assert_same_answer(self, {"command": "parts", "name": "node-size"})

    def test_the_table_of_rules_notices_a_plan_that_would_not_start(self) -> None:
        workload = self.result("run", self.save(training()))["scenario"]["workload"]
        self.assertEqual(broken_rules(workload), [])
        workload["plan"]["zero"] = 2
        self.assertEqual(broken_rules(workload), ["FSDP needs p 1"])

    def test_a_misspelt_example(self) -> None:
        self.assert_refused(["compare", "node-sise"], "node-size")


if __name__ == "__main__":
    unittest.main()
