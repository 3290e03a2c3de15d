"""Every study that ships is answered, by its name alone, away from the checkout."""

import unittest

from program import ROOT, ProgramTest


class Examples(ProgramTest):
    def test_every_example_is_built_in_and_answered(self) -> None:
        listed = self.result("examples")["examples"]
        files = {path.stem: path for path in (ROOT / "scenarios/examples").glob("*.json")}
        self.assertIn("node-size", files)
        self.assertEqual({example["name"] for example in listed}, set(files))
        for example in listed:
            with self.subTest(example["name"]):
                self.assertEqual(self.answer("examples", example["name"]), files[example["name"]].read_text("utf-8"))
                text = self.answer(example["command"], example["name"], "--html", "report.html")
                self.assert_readable(text)
                self.assertIn(example["title"], " ".join(text.split()))
                self.assertIn("data-value", self.read("report.html"))

    def test_a_misspelt_example(self) -> None:
        self.assert_refused(["compare", "node-sise"], "node-size")


if __name__ == "__main__":
    unittest.main()
