"""Full disks, limits and signals: no finished work is lost, and nothing half written is left."""

import csv
import io
import json
import os
import resource
import signal
import subprocess
import time
import unittest

from program import COLLECTIVE, PROGRAM, ROOT, ProgramTest, training

SIX_POINTS = {**COLLECTIVE, "sweep": {"cluster.nodes": [1, 2, 4], "seed": [1, 2]}}
SWEEP = ["sweep", "offer.json", "--threads", "1", "--progress-file", "progress.json"]
RELEASED = ROOT / "tests/compatibility/releases/3d1bb19/files"


def small_step(gpu="h100-sxm", nodes=1):
    scenario = training()
    scenario["workload"].update(model="gpt2", sequence_length=1024, global_batch=16)
    scenario["cluster"].update(nodes=nodes, node={"gpu": gpu, "gpus": 8})
    return scenario


class UnderLimits(ProgramTest):
    def start(self, words, limit=None, stdout=subprocess.DEVNULL):
        """`limit` is a resource and its size."""

        def restrict():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for number in (signal.SIGINT, signal.SIGHUP):  # ignored in a background job, and under nohup
                signal.signal(number, signal.SIG_DFL)
            if limit:
                resource.setrlimit(limit[0], (limit[1], limit[1]))

        process = subprocess.Popen(
            [PROGRAM, *words],
            cwd=self.folder,
            env=self.environment,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            preexec_fn=restrict,  # noqa: PLW1509
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def assert_write_fails(self, words, limit=None, stdout=subprocess.DEVNULL):
        process = self.start(words, limit, stdout)
        told = process.communicate(timeout=120)[1]
        self.assertEqual(process.returncode, 1, told)
        return told

    def hidden_files(self):
        return [name for name in os.listdir(self.folder) if name.startswith(".")]

    def contents(self, pattern):
        return {path.name: path.read_bytes() for path in self.folder.glob(pattern) if path.is_file()}


class FailedWrites(UnderLimits):
    def writers(self, output):
        offer = self.save(small_step())
        return [
            ["run", offer, "--html", output],
            ["run", offer, "--timeline", output],
            ["init", "--force", "-o", output],
            ["calibrate", str(RELEASED / "kernels.jsonl"), "-o", output],
        ]

    def test_a_full_disk_is_status_1_for_every_file(self):
        for words in self.writers("/dev/full"):
            self.assertIn("No space left", self.assert_write_fails(words))
        (self.folder / "step.3.et").symlink_to("/dev/full")
        self.assertIn("step.3.et", self.assert_write_fails(["export", "offer.json", "-o", "step"]))
        self.assertEqual(self.contents("step*"), {})

    def test_a_size_limit_is_status_1_and_leaves_only_the_older_file(self):
        for words in [*self.writers("step.0.et"), ["export", "offer.json", "-o", "step"]]:
            (self.folder / "step.0.et").write_text("older", encoding="utf-8")
            self.assertIn("File too large", self.assert_write_fails(words, (resource.RLIMIT_FSIZE, 100)))
            self.assertEqual(sorted(os.listdir(self.folder)), ["offer.json", "step.0.et"])
            self.assertEqual(self.read("step.0.et"), "older")

    def test_it_is_status_1_too_where_the_limit_sends_no_signal(self):
        script = 'trap "" XFSZ; ulimit -f 1; exec "$@"'
        words = ["sh", "-c", script, "sh", PROGRAM, "run", self.save(small_step()), "--html", "report.html"]
        done = subprocess.run(words, cwd=self.folder, capture_output=True, encoding="utf-8", check=False)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("report.html: it cannot be written", done.stderr)

    def test_a_size_limit_on_standard_output_is_status_1(self):
        with open(self.folder / "catalog.txt", "wb") as file:
            self.assertIn("standard output", self.assert_write_fails(["catalog"], (resource.RLIMIT_FSIZE, 100), file))


class SweepProgress(UnderLimits):
    def setUp(self):
        super().setUp()
        self.whole = self.answer("sweep", self.save(SIX_POINTS), "--csv")
        self.progress = self.folder / "progress.json"

    def assert_resumes(self, points, words=SWEEP):
        done = self.call(*words, "--csv")
        self.assertEqual((done.returncode, done.stdout), (0, self.whole), done.stderr)
        if points:
            self.assertIn(f"resumed with {points} points", done.stderr)
        else:
            self.assertNotIn("resumed", done.stderr)
        self.assertEqual(self.contents("progress.json") | self.contents("cache/rackcast/*"), {})
        return done.stderr

    def test_it_stays_until_the_outputs_are_written(self):
        with open("/dev/full", "wb") as full:
            for flags in (["--csv"], ["--json"], []):
                told = self.assert_write_fails([*SWEEP, *flags], stdout=full)
                self.assert_resumes(6)
                self.assertIn("stay in progress.json", told)
        self.assert_write_fails(["sweep", "offer.json", "--html", "/dev/full"])
        self.assert_resumes(6, ["sweep", "offer.json"])

    def test_a_size_limit_costs_only_the_points_beyond_it(self):
        text = self.answer("sweep", "offer.json", "--json")
        within_the_third = len("\n".join(text.split("\n")[:7])) + 50  # five lines come before the first point
        with open(self.folder / "points.json", "wb") as file:
            self.assert_write_fails([*SWEEP, "--json"], (resource.RLIMIT_FSIZE, within_the_third), file)
        self.assert_resumes(2)

    def test_a_cut_file_resumes_with_its_whole_points(self):
        lines = self.answer("sweep", "offer.json", "--json").splitlines(keepends=True)
        for text, points in (
            ("".join(lines[:9]) + lines[9][:200], 4),
            ("".join(lines[:9]) + "\0" * 4096, 4),
            ("".join([*lines[:6], lines[6][100:], *lines[7:]]), 5),
            ("".join(lines[:3]) + lines[3][:20], 0),
        ):
            self.progress.write_text(text, encoding="utf-8")
            self.assertIn("cut short or damaged", self.assert_resumes(points))

    def test_a_cut_file_of_the_first_release_is_no_obstacle(self):
        self.progress.write_bytes((RELEASED / "progress.json").read_bytes()[:-200])
        self.assert_resumes(0)

    def test_a_file_that_holds_something_else_is_refused_and_kept(self):
        for text in ("my notes\n", json.dumps(training(), indent=2), '{"a": 1}'):
            self.progress.write_text(text, encoding="utf-8")
            self.assert_refused(SWEEP, "progress.json", "does not hold a sweep's progress")
            self.assertEqual(self.read("progress.json"), text)

    def test_a_cut_shard_is_called_that(self):
        text = self.answer("sweep", "offer.json", "--shard", "1/2", "--json")
        (self.folder / "shard.json").write_text(text[:-200], encoding="utf-8")
        self.assert_refused(["merge", "shard.json"], "shard.json", "cut short after 2 whole points")


class Exports(UnderLimits):
    def test_a_killed_export_leaves_the_older_trace(self):
        self.answer("export", self.save(small_step("a100-sxm-80gb")), "-o", "step")
        # The first pipe says that the export has come so far, and the second holds it there.
        for name in ("step.4.et", "step.5.et"):
            (self.folder / name).unlink()
            os.mkfifo(self.folder / name)
        older = self.contents("step*")
        export = self.start(["export", self.save(small_step()), "-o", "step"])
        (self.folder / "step.4.et").read_bytes()
        export.kill()
        export.wait()
        self.assertEqual([name for name, data in self.contents("step*").items() if data != older[name]], [])

    def test_no_file_of_a_larger_trace_stays(self):
        self.answer("export", self.save(small_step(nodes=2)), "-o", "step")
        (self.folder / "step.2.et").rename(self.folder / "step.2.et.gz")
        self.answer("export", self.save(small_step()), "-o", "step")
        self.assertEqual(set(self.contents("step*")), {"step.groups.json", *(f"step.{rank}.et" for rank in range(8))})

    def test_the_ranks_of_two_traces_do_not_replay_as_one(self):
        self.answer("export", self.save(small_step(nodes=2)), "-o", "other")
        self.answer("export", self.save(small_step()), "-o", "step")
        (self.folder / "other.7.et").replace(self.folder / "step.7.et")
        replay = self.save(training(workload={"kind": "trace", "chakra": "step"}))
        self.assert_refused(["run", replay], "step.7.et", "a trace of 16 ranks")

    def stop_at_a_temporary_file(self, process):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if self.hidden_files():
                process.send_signal(signal.SIGSTOP)
                os.waitpid(process.pid, os.WUNTRACED)
                if self.hidden_files():
                    return
                process.send_signal(signal.SIGCONT)
            time.sleep(0.0002)
        self.fail("no temporary file was ever seen")

    def test_a_signal_leaves_no_temporary_file(self):
        os.mkfifo(self.folder / "step.31.et")  # so that the export cannot end first
        offer = self.save(small_step(nodes=4))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # With so few files open at once, those that wait must have names, as they always do on NFS.
            export = self.start(["export", offer, "-o", "step"], (resource.RLIMIT_NOFILE, 16))
            self.stop_at_a_temporary_file(export)
            export.send_signal(number)
            export.send_signal(signal.SIGCONT)
            self.assertEqual(export.wait(timeout=60), -number)
            self.assertEqual(self.hidden_files(), [])


class UnsafeText(ProgramTest):
    UNSAFE = "\x1b\x07\x7f\x85\x9b\u061c\u200f\u2028\u202e\u2066"
    NAME = f"é{UNSAFE}[2J"

    def assert_safe(self, *words):
        text = self.answer(*words)
        self.assertEqual([c for c in self.UNSAFE if c in text], [], words)
        self.assertIn("é", text)
        return text

    def scenario(self, **more):
        scenario = training(name=self.NAME, **more)
        scenario["cluster"]["node"]["gpu"] = {"base": "h100-sxm", "name": self.NAME}
        return self.save(scenario)

    def test_a_price_sheet(self):
        sheet = self.assert_safe("parts", self.scenario(), "--csv")
        self.assertIn(r"\u202e", sheet)
        self.assertEqual({len(row) for row in csv.reader(io.StringIO(sheet))}, {5})
        (self.folder / "prices.csv").write_text(sheet, encoding="utf-8")
        priced = self.result("parts", "offer.json", "--set", "cost.prices=prices.csv")
        self.assertAlmostEqual(priced["capital_usd"], self.result("parts", "offer.json")["capital_usd"], delta=1)

    def test_every_study_in_every_format(self):
        offer = self.scenario(variants={self.NAME: {}, "other": {}}, sweep={"cluster.nodes": [2]})
        for command in ("run", "compare", "sweep", "design", "parts"):
            for flags in ([], ["--csv"], ["--json"], ["--html", "-"]):
                self.assert_safe(command, offer, *flags)
        self.assertEqual(self.result("run", offer)["name"], self.NAME)

    def test_a_script_for_slurm(self):
        script = self.assert_safe("sweep", self.save(SIX_POINTS), "--set", f"name={self.NAME}", "--slurm", "1")
        environment = {**self.environment, "SLURM_ARRAY_TASK_ID": "1"}
        subprocess.run(["sh", "-c", script], cwd=self.folder, env=environment, check=True)
        self.assertEqual(json.loads(self.read("shards/shard-1-of-1.json"))["name"], self.NAME)


if __name__ == "__main__":
    unittest.main()
