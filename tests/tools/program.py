"""Runs the real program in a folder of its own, as a user would."""

import copy
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, Optional

import doors
from trainer_rules import broken_rules, trained_in_report

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("RACKCAST_BUILD", ROOT / "build")).resolve() / "rackcast"

TRAINING: dict[str, Any] = {
    "workload": {
        "kind": "training",
        "model": "llama-3.1-8b",
        "sequence_length": 4096,
        "global_batch": 64,
        "tokens": 1e11,
        "plan": {"tensor": 2, "pipeline": 2, "zero": 1},
    },
    "cluster": {"nodes": 4, "node": {"gpu": "h100-sxm", "gpus": 8}, "fabric": {"technology": "infiniband"}},
}
COLLECTIVE = {
    "workload": {"kind": "collective", "operation": "all_reduce", "sizes": ["1 KiB", "1 MiB", "1 GiB"]},
    "cluster": TRAINING["cluster"],
}
SERVING = {
    "workload": {
        "kind": "serving",
        "model": "llama-3.1-8b",
        "input_tokens": 512,
        "output_tokens": 32,
        "load": {"kind": "closed-loop", "concurrency": 16},
        "plan": {"tensor": 2},
    },
    "cluster": TRAINING["cluster"],
}
PIPELINE = {
    "workload": {"kind": "pipeline", "item": "images", "stages": ["decode-images", "image-inference"]},
    "cluster": TRAINING["cluster"],
}
VARIANTS = {"Fast NICs": {}, "Slow NICs": {"cluster": {"node": {"nics": 1, "nic_rate": "100 Gb/s"}}}}
SWEEP = {"cluster.nodes": [1, 2, 4], "workload.global_batch": [64, 7]}  # 7 divides among none of them

FENCED = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def manual_files(page: str | Path) -> dict[str, str]:
    """The blocks of a page of the manual that are opened with a file's name, as ```jsonc offer.json is."""
    blocks = FENCED.findall((ROOT / "docs" / page).read_text("utf-8"))
    return {named[1]: block for kind, block in blocks if (named := re.fullmatch(r"\w+ ([\w-]+\.\w+)", kind))}


def training(**more: Any) -> dict[str, Any]:
    return copy.deepcopy({**TRAINING, **more})


class ProgramTest(unittest.TestCase):
    plans_checked = 0  # against their trainers' rules, in the examples' reports

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), "TERM": "xterm"}
        self.environment.pop("NO_COLOR", None)

    def save(self, scenario: dict[str, Any], name: str = "offer.json") -> str:
        (self.folder / name).write_text(json.dumps(scenario, indent=2), encoding="utf-8")
        return name

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    def call(self, *words: str, stdin: Optional[str] = None) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            [PROGRAM, *words],
            cwd=self.folder,
            env=self.environment,
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
            timeout=3600 if os.environ.get("RACKCAST_SANITIZED") else 900,
            check=False,
        )

    def answer(self, *words: str, stdin: Optional[str] = None) -> str:
        done = self.call(*words, stdin=stdin)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def result(self, *words: str) -> Any:
        return json.loads(self.answer(*words, "--json"))

    def assert_refused(self, words: list[str], *phrases: str) -> None:
        """Exit status 2, nothing on standard output, and each phrase on standard error."""
        done = self.call(*words)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def assert_example_answered(self, example: dict[str, str]) -> None:
        """`example` is an entry of `examples --json`."""
        text = doors.assert_same_answer(self, example)
        self.assert_readable(text)
        self.assertIn(example["title"], " ".join(text.split()))
        self.assertIn("data-value", self.read("report.html"))
        for workload in trained_in_report(self.read("report.html")):
            self.plans_checked += 1
            self.assertEqual(broken_rules(workload), [], workload["plan"])

    def assert_readable(self, text: str) -> None:
        for line in text.splitlines():
            self.assertLessEqual(len(line), 100, line)
        self.assertNotRegex(text, r"\x1b|(?<!check-for-)\bnan\b|\binf\b|n/a")
