"""Exit statuses, refusals, files, terminals, signals, help and completion."""

import json
import os
import pty
import re
import resource
import shlex
import shutil
import signal
import subprocess
import unittest

from program import COLLECTIVE, PROGRAM, ROOT, ProgramTest, training


class Refusals(ProgramTest):
    def refuse_change(self, path: str, value: object, *phrases: str) -> None:
        scenario = training()
        *parents, key = path.split(".")
        place = scenario
        for parent in parents:
            place = place[parent]
        place[key] = value
        self.assert_refused(["run", self.save(scenario), "--json"], "offer.json", path, *phrases)

    def test_a_bare_rate(self) -> None:
        self.refuse_change("cluster.node.nic_rate", 400, "400", "Gb/s")

    def test_an_unknown_key(self) -> None:
        self.refuse_change("cluster.fabric.oversubscribtion", 2, "oversubscription")

    def test_a_misspelt_gpu(self) -> None:
        self.refuse_change("cluster.node.gpu", "h100-smx", "h100-smx", "h100-sxm")

    def test_a_negative_count(self) -> None:
        self.refuse_change("cluster.nodes", -4, "-4", "1")

    def test_a_batch_that_does_not_divide(self) -> None:
        self.refuse_change("workload.global_batch", 61, "61", "56", "64")  # 32 GPUs / 2 / 2 is 8 replicas

    def test_bad_command_lines(self) -> None:
        file = self.save(training())
        for words, phrase in (
            (list[str](), "--help"),
            (["comapre", file], "compare"),
            ([file], "rackcast run offer.json"),
            (["run"], "FILE"),
            (["run", file, file], "compare"),
            (["run", "absent.json"], "absent.json"),
            (["run", file, "--jsno"], "--json"),
            (["run", file, "--html"], "--html FILE"),
            (["run", file, "--html", "r", "--timeline", "./r"], "the same file"),
            (["run", file, "--html", "--json"], "--html FILE"),
            (["run", file, "--json", "--csv"], "only one"),
            (["run", file, "--seed", "-1"], "whole number"),
            (["run", file, "--threads", "many"], "whole number"),
            (["run", file, "--color", "red"], "auto, always or never"),
            (["run", file, "--set", "nodes"], "="),
            (["run", file, "--profile", "absent.json"], "absent.json"),
            (["sweep", file], "sweep"),
            (["sweep", file, "--shard", "4/3"], "4/3"),
            (["completion", "csh"], "bash, zsh or fish"),
        ):
            with self.subTest(words):
                self.assert_refused(words, phrase)


@unittest.skipIf(os.environ.get("RACKCAST_SANITIZED"), "a sanitizer reserves terabytes of addresses")
class Limits(ProgramTest):
    def assert_refused_at_once(self, words: list[str], phrase: str) -> None:
        def cap() -> None:
            resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
            resource.setrlimit(resource.RLIMIT_CPU, (1, 1))

        with self.subTest(words):
            done = subprocess.run(
                [PROGRAM, *words], cwd=self.folder, preexec_fn=cap, capture_output=True, text=True, check=False
            )
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn(phrase, done.stderr)

    def test_a_million_nested_brackets(self) -> None:
        file = self.save(training())
        for bracket in ("[", '{"a":'):
            (self.folder / "deep.json").write_text(bracket * 10**6, encoding="utf-8")
            for words in (["run"], ["inspect"], ["validate"], ["merge"], ["run", file, "--profile"]):
                self.assert_refused_at_once([*words, "deep.json"], "64 levels")

    def test_a_billion_nodes(self) -> None:
        file = self.save(training())
        for command in ("run", "compare", "plan", "parts"):
            self.assert_refused_at_once([command, file, "--set", "cluster.nodes=1000000000"], "too large")
        (self.folder / "topology.conf").write_text("SwitchName=s Nodes=n[1-1000000000]\n", encoding="utf-8")
        self.assert_refused_at_once(["inspect", "topology.conf"], "topology.conf")

    def test_a_billion_sweep_points(self) -> None:
        values = list(range(1, 1001))
        sweep = {"seed": values, "cluster.nodes": values, "workload.global_batch": values}
        self.assert_refused_at_once(["sweep", self.save(training(sweep=sweep))], "points")


class Files(ProgramTest):
    def test_a_failure_leaves_the_old_report(self) -> None:
        (self.folder / "report.html").write_text("old", encoding="utf-8")
        self.assert_refused(["run", self.save(COLLECTIVE), "--html", "report.html", "--timeline", "t.json"], "timeline")
        self.assertEqual(self.read("report.html"), "old")
        self.assertEqual(sorted(os.listdir(self.folder)), ["offer.json", "report.html"])

    def test_an_output_never_replaces_a_scenario(self) -> None:
        a, b = self.save(training(), "a.json"), self.save(training(), "b.json")
        self.assert_refused(["compare", "--html", a, b], "a.json", "destroy")
        self.assert_refused(["run", a, "--timeline", "./a.json"], "destroy")
        self.assertEqual(json.loads(self.read(a)), training())
        (self.folder / a).write_text(self.read(a)[:-1], encoding="utf-8")  # no longer valid JSON
        self.assert_refused(["compare", "--html", a, b], "a.json", "destroy")

    def test_a_report_replaces_an_earlier_one(self) -> None:
        for name in ("first", "second"):
            self.answer("run", self.save(training(name=name)), "--html", "r.html", "--timeline", "t.json")
        self.assertIn("<title>second</title>", self.read("r.html"))

    def test_a_missing_folder(self) -> None:
        self.assert_refused(["run", self.save(training()), "--html", "absent/report.html"], "absent/report.html")

    def test_a_file_wins_over_the_example_of_its_name(self) -> None:
        self.assertEqual(self.result("run", self.save(training(name="mine"), "node-size"))["name"], "mine")

    def test_a_closed_pipe_ends_the_program_quietly(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run(
            [PROGRAM, "catalog"], stdout=writer, stderr=subprocess.PIPE, restore_signals=False, check=False
        )
        os.close(writer)
        self.assertEqual((done.returncode, done.stderr), (-signal.SIGPIPE, b""))

    @unittest.skipUnless(os.path.exists("/dev/full"), "no /dev/full")
    def test_a_full_disk_is_not_the_fault_of_the_input(self) -> None:
        done = self.call("run", self.save(training()), "--html", "/dev/full")
        self.assertEqual(done.returncode, 1)
        self.assertIn("/dev/full: it cannot be written", done.stderr)

    def test_a_binary_file_is_refused_unread(self) -> None:
        (self.folder / "weights.bin").write_bytes(bytes(range(255, -1, -1)) * 64)
        self.assert_refused(["inspect", "weights.bin"], "weights.bin", "neither text nor")

    @unittest.skipUnless(os.path.exists("/dev/full"), "no /dev/full")
    def test_a_full_disk_is_status_1(self) -> None:
        with open("/dev/full", "wb") as full:
            done = subprocess.run([PROGRAM, "catalog"], stdout=full, stderr=subprocess.PIPE, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"standard output", done.stderr)


class Terminals(ProgramTest):
    def on_terminal(self, *words: str) -> bytes:
        ours, theirs = pty.openpty()
        with subprocess.Popen([PROGRAM, *words], cwd=self.folder, env=self.environment, stdout=theirs):
            os.close(theirs)
            with open(ours, "rb", buffering=0) as terminal:
                seen = b""
                try:
                    while chunk := terminal.read(4096):
                        seen += chunk
                except OSError:  # how Linux says that the program has ended
                    pass
        return seen

    def test_colour_only_on_a_terminal_and_without_no_color(self) -> None:
        self.assertNotIn("\x1b", self.answer("catalog", "h100-sxm"))
        self.assertIn(b"\x1b[1m", self.on_terminal("catalog", "h100-sxm"))
        self.environment["NO_COLOR"] = "1"
        plain = self.on_terminal("catalog", "h100-sxm")
        self.assertIn(b"h100-sxm", plain)
        self.assertNotIn(b"\x1b", plain)

    def test_ctrl_c_keeps_what_is_done_and_the_sweep_resumes(self) -> None:
        self.check_resuming()

    def test_a_sweep_resumes_from_a_progress_file_of_the_user_s(self) -> None:
        self.check_resuming("--progress-file", "progress.json")

    def check_resuming(self, *flags: str) -> None:
        # Far too long to finish: each run is stopped once its progress bar shows.
        file = self.save(
            training(sweep={"seed": list(range(1, 301)), "workload.global_batch": list(range(64, 2464, 8))})
        )
        done = []
        for _ in range(2):
            ours, theirs = pty.openpty()
            words = [str(PROGRAM), "sweep", file, "--csv", "--threads", "1", *flags]
            with subprocess.Popen(
                words, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, stderr=theirs
            ) as sweep:
                os.close(theirs)
                seen = b""
                while b" left" not in seen:
                    seen += os.read(ours, 4096)
                sweep.send_signal(signal.SIGINT)
                done.append(sweep.communicate()[0].splitlines())
            seen += os.read(ours, 65536)
            os.close(ours)
            self.assertEqual(sweep.returncode, 1)
            self.assertIn(b"the same command resumes", seen)
        self.assertIn(f"resumed with {len(done[0]) - 1} points".encode(), seen)
        self.assertLess(set(done[0]), set(done[1]))


class Help(ProgramTest):
    def commands(self) -> list[str]:
        listing = self.answer("--help").split("Commands\n")[1].split("\n\n")[0]
        return re.findall(r"^  (\w+)", listing, re.MULTILINE)

    def test_each_command_has_an_example_and_the_manual_has_each_flag(self) -> None:
        manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
        self.assertLessEqual({"run", "inspect", "calibrate", "validate", "init"}, set(self.commands()))
        for command in self.commands():
            with self.subTest(command):
                text = self.answer(command, "--help")
                self.assert_readable(text)
                self.assertEqual(text, self.answer("help", command))
                usage, examples = text.split("Examples\n")
                flags = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", usage, re.MULTILINE))
                self.assertIn(f"rackcast {command}", examples)
                self.assertLessEqual(set(re.findall(r"--[\w-]+", examples)), flags)
                for word in (command, *flags):
                    self.assertIn(f"`{word}", manual)

    def test_threads_is_taken_by_every_command_that_reports(self) -> None:
        for command in ("catalog", "examples"):
            self.assertEqual(self.answer(command, "--threads", "2"), self.answer(command))

    def test_version(self) -> None:
        self.assertRegex(self.answer("--version"), r"^rackcast \d+\.\d+\.\d+\n$")

    def test_bash_completes_commands_flags_values_and_files(self) -> None:
        script = self.answer("completion", "bash")
        self.save(training())
        for typed, offered in (
            ("des", "design"),
            ("run --ev", "--every-rank"),
            ("run --color n", "never"),
            ("run of", "offer.json"),
        ):
            line = f"COMP_WORDS=(rackcast {typed}); COMP_CWORD={len(typed.split())}; _rackcast; echo ${{COMPREPLY[*]}}"
            self.assertEqual(
                subprocess.check_output(["bash", "-c", script + line], cwd=self.folder, text=True), offered + "\n"
            )

    @unittest.skipUnless(shutil.which("fish"), "no fish")
    def test_fish_completes(self) -> None:
        line = self.answer("completion", "fish") + "complete -C " + shlex.quote("rackcast run --ev")
        self.assertIn("--every-rank", subprocess.check_output(["fish", "--no-config", "-c", line], text=True))

    @unittest.skipUnless(shutil.which("zsh"), "no zsh")
    def test_zsh_takes_the_script(self) -> None:
        line = "autoload compinit; compinit -Du\n" + self.answer("completion", "zsh") + "echo $_comps[rackcast]"
        self.assertEqual(subprocess.check_output(["zsh", "-fc", line], text=True), "_rackcast\n")


if __name__ == "__main__":
    unittest.main()
