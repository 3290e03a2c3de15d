"""The studies that search a range of clusters, each with its own best plan."""

import unittest

from program import ProgramTest


class DesignExamples(ProgramTest):
    def test_each_is_answered(self) -> None:
        examples = [example for example in self.result("examples")["examples"] if example["command"] == "design"]
        self.assertIn("budget", [example["name"] for example in examples])
        for example in examples:
            with self.subTest(example["name"]):
                self.assert_example_answered(example)


if __name__ == "__main__":
    unittest.main()
