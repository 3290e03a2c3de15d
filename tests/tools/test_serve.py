"""The server's API and its guards, as a program on the same machine meets them."""

import json
import os
import socket
import time
import unittest
from pathlib import Path

import crowd
from program import COLLECTIVE, PIPELINE, SERVING, SWEEP, TRAINING, VARIANTS, ProgramTest, training
from server import Server

# Minutes of work, in points that are each quick.
LONG = training(sweep={"seed": {"from": 1, "to": 90_000}})
QUEUE = {"workload": {"kind": "queue", "jobs": "jobs.csv"}, "cluster": {"nodes": 1, "node": "dgx-h100"}}
MIX = {
    "workload": {
        "kind": "mix",
        "jobs": {
            "train": {"share": 0.7, "workload": TRAINING["workload"]},
            "serve": {"share": 0.3, "workload": {**SERVING["workload"], "gpus": 2}},
        },
    },
    "cluster": TRAINING["cluster"],
}


class ServerTest(ProgramTest):
    def start(self, *words):
        self.server = Server(self.folder, *words)
        self.addCleanup(self.server.stop)

    def assert_as_printed(self, command, scenario, *flags, query=""):
        printed = self.answer(command, self.save(scenario, "scenario.json"), "--json", *flags)
        self.assertTrue(self.server.answer(command + query, scenario) == printed, f"{command} differs")
        return json.loads(printed)

    def refusal(self, status, path, body=None, headers=None):
        got, text, _ = self.server.ask(path, body, headers)
        self.assertEqual(got, status, text)
        return json.loads(text)

    def assert_soon_idle(self):
        for _ in range(30):
            before = self.server.cpu_s()
            time.sleep(0.3)
            if self.server.cpu_s() == before:
                return
        self.fail("the server is still working")

    def wait_for_work(self):
        before = self.server.cpu_s()
        while self.server.cpu_s() < before + 0.1:
            time.sleep(0.02)


class Commands(ServerTest):
    def test_each_command_answers_as_the_command_line_does(self):
        self.start()
        self.assertRegex(self.server.address, r"^http://127\.0\.0\.1:\d+$")
        study = training(variants=VARIANTS, sweep=SWEEP, design={"budget_usd": 2e6})
        for command in ("run", "compare", "parts", "sweep", "design"):
            self.assert_as_printed(command, study)
        self.assert_as_printed("plan", crowd.study(2, 4, 1), "--top", "2", query="?top=2")
        flags = ("--variant", "Slow NICs", "--set", "cluster.nodes=2", "--seed", "7")
        self.assert_as_printed("run", study, *flags, query="?variant=Slow%20NICs&set=cluster.nodes%3D2&seed=7")
        for command in ("catalog", "examples", "schema"):
            self.assertTrue(self.server.ask(f"/api/{command}")[1] == self.answer(command, "--json"), command)

    def test_an_uploaded_file_is_inspected_and_nothing_is_written(self):
        self.start()
        log = (Path(__file__).parents[1] / "calibrate/fixtures/megatron.log").read_text()
        answer = self.server.answer("inspect?file=run.log", log)
        self.server.answer("sweep", training(sweep=SWEEP))
        self.assertEqual(self.refusal(404, "/api/export", TRAINING)["key"], "export")
        self.assertEqual(list(self.folder.iterdir()), [])
        (self.folder / "run.log").write_text(log)
        self.assertEqual(answer, self.answer("inspect", "run.log", "--json"))

    def test_the_body_is_a_scenario_whatever_its_type(self):
        self.start()
        body = "// a comment & more\n" + json.dumps(TRAINING) + " " * 20_000
        expected = self.server.answer("run", TRAINING)
        for kind in ("application/x-www-form-urlencoded", "text/plain", "multipart/form-data; boundary=x"):
            self.assertTrue(self.server.ask("/api/run", body, {"Content-Type": kind})[1] == expected, kind)

    def test_bad_input_is_named(self):
        self.start()
        fault = self.refusal(400, "/api/run", training(cost={"years": "many"}))
        self.assertEqual((fault["key"], fault["value"]), ("cost.years", '"many"'))
        self.assertRegex(fault["file"], r"^scenario\.json:1:\d+$")
        self.assertTrue(fault["problem"] and fault["remedy"])
        for body in (b"", b"{", b"[]", b"\xff\x00\xfe", b"[" * 100_000):
            self.refusal(400, "/api/compare", body)
        self.assertIn("compare", self.refusal(404, "/api/compar", TRAINING)["remedy"])
        self.assertEqual(self.refusal(400, "/api/plan?top=0", TRAINING)["key"], "top")
        self.refusal(405, "/api/run")

    def test_a_busy_port_and_a_missing_file_are_refused(self):
        self.start()
        self.assert_refused(["serve", "--no-browser", "--port", str(self.server.port)], "another program", "--port 0")
        self.assert_refused(["serve", "absent.json", "--no-browser", "--port", "0"], "no such file")


class Memory(ServerTest):
    def test_new_prices_give_the_command_lines_answers(self):
        self.start()
        (self.folder / "jobs.csv").write_text("submit,gpus,duration\n0,8,100\n10,8,50\n")
        costs = (
            {},
            {"utilization": 0.4, "years": 6, "usd_per_kwh": 0.3, "quote_usd": 2e6, "pue": 1.5},
            {"kind": "rented"},
            {"kind": "rented", "usd_per_gpu_hour": 3, "charge_idle_gpus": False},
        )
        for scenario in (TRAINING, SERVING, COLLECTIVE, PIPELINE, QUEUE, MIX):
            for number, cost in enumerate(costs):
                with self.subTest(kind=scenario["workload"]["kind"], cost=cost):
                    self.assert_as_printed("run", {**scenario, "cost": cost, "name": f"offer {number}"})

    def test_a_file_that_changes_is_read_again(self):
        self.start()
        for first in (100, 300):  # the second job, submitted at 10 s, waits for the first
            (self.folder / "jobs.csv").write_text(f"submit,gpus,duration\n0,8,{first}\n10,8,50\n")
            self.assertEqual(self.assert_as_printed("run", QUEUE)["wait_s"]["mean"], (first - 10) / 2)


class Guards(ServerTest):
    def test_only_its_own_address_and_origin_are_served(self):
        self.start()
        port = self.server.port
        for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}", f"https://127.0.0.1:{port}"):
            self.assertEqual(self.refusal(403, "/api/run", TRAINING, {"Origin": origin})["key"], "Origin")
        for host in (f"other.example:{port}", f"127.0.0.1.other.example:{port}", f"localhost:{port}.other.example"):
            self.assertEqual(self.refusal(403, "/", None, {"Host": host})["key"], "Host")
        own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
        self.assertEqual(self.server.ask("/api/run", TRAINING, own)[0], 200)
        self.assertIn("default-src 'none'; script-src 'self'", self.server.ask("/")[2]["Content-Security-Policy"])
        # The kernel's own list: 127.0.0.1 in its notation, in the listening state.
        listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        self.assertEqual(
            [it[1][:8] for it in listening if it[1].endswith(f":{port:04X}") and it[3] == "0A"], ["0100007F"]
        )

    def test_no_file_outside_the_folder_is_read(self):
        secret = self.folder / "outside.json"
        secret.write_text('{"base": "dgx-h100"}')
        self.folder = self.folder / "served"
        self.folder.mkdir()
        (self.folder / "inside.json").write_text(secret.read_text())
        (self.folder / "link.json").symlink_to(secret)
        (self.folder / "up").symlink_to(secret.parent)
        os.mkfifo(self.folder / "pipe.json")
        self.start()
        self.server.answer("run", training(cluster={"nodes": 4, "node": "inside.json"}))
        self.assertIn(
            "pipe", self.refusal(400, "/api/run", training(cluster={"nodes": 4, "node": "pipe.json"}))["problem"]
        )
        for path in (str(secret), "../outside.json", "link.json", "up/outside.json"):
            for scenario in (
                training(cluster={"nodes": 4, "node": path}),
                training(cluster={**TRAINING["cluster"], "profile": path}),
                training(cost={"prices": path}),
                training(workload={"kind": "queue", "jobs": path}),
                training(workload={**TRAINING["workload"], "model": path}),
            ):
                self.assertIn("outside the folder", self.refusal(400, "/api/run", scenario)["problem"])
            self.assertIn("outside the folder", self.refusal(400, f"/api/run?profile={path}", TRAINING)["problem"])
            self.assertIn("outside the folder", self.refusal(400, f"/api/inspect?file={path}", "x")["problem"])
        beside = training(cluster={"nodes": 4, "node": "outside.json"})
        self.refusal(400, "/api/run?file=../scenario.json", beside)
        for path in ("/inside.json", "/../outside.json"):
            self.refusal(404, path)

    def test_a_request_is_limited_in_size(self):
        self.start()
        self.assertIn("32 MiB", self.refusal(413, "/api/run", b" " * (33 << 20))["problem"])
        with socket.create_connection(("127.0.0.1", self.server.port), timeout=60) as client:
            client.sendall(b"POST /api/run HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n")
            client.sendall((b"100000\r\n" + b" " * (1 << 20) + b"\r\n") * 34)
            self.assertIn(b" 413 ", client.recv(100))

    def test_a_request_is_limited_in_time(self):
        self.start("--time-limit", "1")
        with self.server.begin("run", TRAINING, 0.5) as slow:
            for _ in range(15):  # no one pause is long, but the whole is
                time.sleep(0.1)
                slow.sendall(b" ")
            self.assertIn(b" 408 ", slow.recv(100))
        self.assertIn("--time-limit", self.refusal(503, "/api/sweep", LONG)["remedy"])

    def test_a_client_that_hangs_up_stops_its_work(self):
        self.start()
        with self.server.begin("sweep", LONG):
            self.wait_for_work()
        self.assert_soon_idle()
        self.server.answer("run", TRAINING)

    def test_ctrl_c_ends_it_amid_work(self):
        self.start()
        with self.server.begin("sweep", LONG), self.server.begin("run", TRAINING, 0.1):
            self.wait_for_work()
            began = time.monotonic()
            self.assertEqual(self.server.stop(), 0)
            self.assertLess(time.monotonic() - began, 9, "it waited for the slow sender")

    def test_a_crowd_gets_right_answers(self):
        outcome = crowd.run(3)
        self.assertEqual((outcome.counts["wrong"], outcome.files_left_open, outcome.status), (0, 0, 0))
        self.assertTrue(outcome.counts["right"] and outcome.counts["hung up"], outcome.counts)


if __name__ == "__main__":
    unittest.main()
