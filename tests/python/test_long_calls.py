"""Progress, Ctrl-C, threads and processes. A call that must be stopped would otherwise take minutes."""

import json
import multiprocessing
import os
import pty
import signal
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from program import ROOT, SWEEP, TRAINING, ProgramTest, training

import rackcast

ENDLESS = training(sweep={"seed": list(range(300)), "workload.tokens": [1e11 + n for n in range(300)]})
# One simulation of a million GPUs, within which nothing looks for a wish to stop.
HUGE = {"cluster.gpus": 2**20, "cluster.placement": "scattered", "cluster.fabric.switch_ports": 256}
HUGE["workload.global_batch"] = 2**17
PATIENCE_S = 20


class Enough(Exception):
    pass


def step_time(nodes):
    return rackcast.run(TRAINING, set={"cluster.nodes": nodes})


class InProcess(ProgramTest):
    def test_a_function_hears_every_step_on_the_callers_thread(self):
        heard = []
        rackcast.sweep(training(sweep=SWEEP), progress=lambda *step: heard.append((*step, threading.get_ident())))
        self.assertEqual(heard[-6:], [(done, 6, threading.get_ident()) for done in range(1, 7)])

    def test_its_exception_stops_a_sweep_which_then_resumes(self):
        heard = []

        def stop_after_some(done, total):
            heard.append(done)
            if done >= 3:
                raise Enough

        saved = self.folder / "points.json"
        self.assertRaises(Enough, rackcast.sweep, ENDLESS, progress=stop_after_some, progress_file=saved)
        rackcast._tasks.stop_unfinished()
        self.assertTrue(saved.exists())
        heard.clear()
        self.assertRaises(Enough, rackcast.sweep, ENDLESS, progress=stop_after_some, progress_file=saved)
        rackcast._tasks.stop_unfinished()
        self.assertGreater(heard[0], 0)

    def test_other_threads_run_meanwhile(self):
        started, answered = threading.Event(), threading.Event()

        def until_answered(done, total):
            started.set()
            if answered.is_set():
                raise Enough

        with ThreadPoolExecutor(1) as pool:
            sweeping = pool.submit(rackcast.sweep, ENDLESS, threads=1, progress=until_answered)
            self.assertTrue(started.wait(PATIENCE_S))
            self.assertEqual(step_time(1).gpus, 8)
            answered.set()
            self.assertRaises(Enough, sweeping.result)

    def test_threads_and_forked_processes_agree(self):
        sizes = [1, 2, 4, 8] * 2
        expected = [step_time(nodes) for nodes in sizes]
        rackcast.sweep(training(sweep=SWEEP))  # so that the library's threads exist before the fork
        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(list(pool.map(step_time, sizes)), expected)
            self.assertEqual(len(set(pool.map(lambda _: expected[0].html, range(8)))), 1)
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            self.assertEqual(list(pool.map(step_time, sizes)), expected)
            self.assertEqual(len(pool.submit(rackcast.sweep, training(sweep=SWEEP)).result(PATIENCE_S).results), 6)


class Scripts(ProgramTest):
    def start(self, code, **pipes):
        self.save(ENDLESS)
        script = subprocess.Popen(
            [sys.executable, "-Buc", f"import rackcast\n{code}"],
            cwd=self.folder,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **pipes},
        )
        self.addCleanup(script.kill)
        return script

    def test_a_terminal_gets_a_bar_and_ctrl_c_leaves_python_usable(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        code = "try: rackcast.sweep('offer.json')\nexcept KeyboardInterrupt: print(rackcast.parts('offer.json').nics)"
        script = self.start(code, stderr=theirs)
        os.close(theirs)
        shown = b""
        while b" left" not in shown:
            shown += os.read(ours, 1000)
        script.send_signal(signal.SIGINT)
        self.assertEqual((script.communicate(timeout=PATIENCE_S)[0], script.returncode), ("32\n", 0))
        self.assertRegex(shown.decode(), r"░ \d+ of 90000, \d+:\d\d left")

    def test_ctrl_c_does_not_wait_for_a_simulation(self):
        file = str(ROOT / "tests/benchmarks/llama-405b.json")
        script = self.start(f"rackcast.run({file!r}, set={json.dumps(HUGE)}, progress=True)")
        self.assertEqual(script.stderr.read(9), "\nrackcast")  # the bar
        script.send_signal(signal.SIGINT)
        self.assertIn("KeyboardInterrupt", script.communicate(timeout=10)[1])
        self.assertEqual(script.returncode, -signal.SIGINT)

    def test_python_ends_quietly_while_a_daemon_thread_asks(self):
        code = "import threading, time\n"
        code += "threading.Thread(target=rackcast.sweep, args=['offer.json'], daemon=True).start(); time.sleep(0.8)"
        script = self.start(code)
        self.assertEqual((*script.communicate(timeout=PATIENCE_S), script.returncode), ("", "", 0))


if __name__ == "__main__":
    unittest.main()
