"""Today's program against what each release recorded: keys may be added and predictions corrected, and nothing lost."""

import csv
import json
import os
import re
import shutil
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from observe import Types, add_schema_forms, add_types, call, catalog_names, columns_of, load, take_written, values_at

HERE = Path(__file__).resolve().parent
PROGRAM = Path(os.environ.get("RACKCAST_BUILD", HERE.parents[1] / "build")).resolve() / "rackcast"

# Released parameters that a migration renames, converts or drops. A profile that holds one must still open.
MIGRATED_PARAMETERS = {"kernels.speed_spread"} | {
    f"software.{trainer}.overlapped_speed"
    for trainer in ("megatron-legacy", "megatron-deepspeed", "pytorch", "llm-foundry", "nanotron")
}
MIGRATED_PARAMETERS |= {"software.sglang.poll_iterations"} | {
    f"software.{server}.grouped_speed"
    for server in ("vllm", "vllm.rocm", "tensorrt-llm", "sglang", "sglang.cdna3", "sglang.cdna4")
}

# Predictions decide whether there is a warning, and which parts a searched plan's step has. `run` holds their names.
PREDICTED = re.compile(r"warnings\[\]$|results\[\]\.breakdown_s\.")
# The release writes null here too, where no value changes the winner, though none of its recorded calls met that.
NULLABLE = {"decisions.sensitivities[].flips_at"}


def losses(saved: Any, today: Any, path: str = "") -> Iterator[str]:
    """Each key or value of `saved` that `today` lacks."""
    if isinstance(saved, dict) and isinstance(today, dict):
        for key, value in saved.items():
            yield from losses(value, today[key], f"{path}.{key}") if key in today else [f"{path}.{key} is lost"]
    elif isinstance(saved, list) and isinstance(today, list) and len(saved) == len(today):
        for index, pair in enumerate(zip(saved, today)):
            yield from losses(pair[0], pair[1], f"{path}[{index}]")
    elif saved != today or isinstance(saved, bool) != isinstance(today, bool):
        yield f"{path} is {today!r:.100}, not {saved!r:.100}"


def broken_keys(released: dict[str, str], today: Types) -> Iterator[str]:
    for path, names in released.items():
        types = set(names.split()) | ({"null"} if path in NULLABLE else set())
        if path not in today:
            if not PREDICTED.search(path):
                yield f"{path} is lost"
        elif types != {"null"} and (today[path] - types or today[path] == {"null"}):
            yield f"{path} is {' or '.join(sorted(today[path]))}, not {' or '.join(sorted(types))}"


class Checks(unittest.TestCase):
    def test_a_lost_or_changed_value_is_noticed(self) -> None:
        self.assertEqual(list(losses({"a": [{"b": 1}]}, {"a": [{"b": 1.0, "new": 2}]})), [])
        self.assertEqual(
            list(losses({"a": 1, "b": [1], "c": {"d": 1}}, {"b": [], "c": {"d": True}})),
            [".a is lost", ".b is [], not [1]", ".c.d is True, not 1"],
        )

    def test_a_lost_or_retyped_key_is_noticed(self) -> None:
        today: Types = {}
        add_types(today, {"kept": 1, "new": 2, "rows": [{"time": "1 s"}], "emptied": None})
        released = {"kept": "number", "gone": "text", "rows[].time": "number", "emptied": "null number"}
        self.assertEqual(
            list(broken_keys(released, today)),
            ["gone is lost", "rows[].time is text, not number", "emptied is null, not null or number"],
        )


class Release(unittest.TestCase):
    """`load_tests` makes these cases once for each release."""

    maxDiff = None
    locked: Path

    def id(self) -> str:
        return f"{super().id()} of {self.locked.name}"

    __str__ = id

    def setUp(self) -> None:
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.folder = Path(shutil.copytree(self.locked / "files", Path(temporary.name).resolve() / "files"))

    def result(self, line: str) -> Any:
        done = call(PROGRAM, self.folder, line + " --json")
        self.assertEqual(done.returncode, 0, f"{line}: {done.stderr}")
        return json.loads(done.stdout)

    def saved(self, pattern: str) -> list[Path]:
        paths = sorted(self.folder.glob(pattern))
        self.assertTrue(paths, pattern)
        return paths

    def faults_of_call(self, record: dict[str, Any], keys: dict[str, Types]) -> Iterator[str]:
        done = call(PROGRAM, self.folder, record["line"])
        written = take_written(self.folder, keys)
        if (done.returncode, bool(done.stdout)) != (record["status"], record["prints"]):
            yield f"status {done.returncode}, and {len(done.stdout)} characters printed: {done.stderr}"
            return
        yield from (f"{name} is not written" for name in record.get("writes", []) if name not in written)
        if "columns" in record:
            columns = [name for name in columns_of(done.stdout) if name in record["columns"]]
            if columns != record["columns"]:
                yield f"of the columns {record['columns']}, there are {columns}"
        if "group" in record:
            answer = json.loads(done.stdout)
            add_types(keys.setdefault(record["group"], {}), answer)
            for path, values in record["stated"].items():
                yield from losses(values, values_at(answer, path), path)

    def test_commands_flags_columns_and_json_keys(self) -> None:
        keys: dict[str, Types] = {}
        records = map(json.loads, (self.locked / "calls.jsonl").read_text("utf-8").splitlines())
        faults = [f"{record['line']}: {fault}" for record in records for fault in self.faults_of_call(record, keys)]
        for group, released in load(self.locked / "json-keys.json").items():
            faults += [f"{group}: {fault}" for fault in broken_keys(released, keys.get(group, {}))]
        self.assertEqual(faults, [])

    def test_catalog_names(self) -> None:
        today = catalog_names(PROGRAM, self.folder)
        for section, names in load(self.locked / "catalog.json").items():
            self.assertEqual(set(names) - set(today.get(section, [])), set(), section)

    def test_scenario_keys_take_all_that_they_took(self) -> None:
        today: Types = {}
        add_schema_forms(today, self.result("schema"))
        lost = []
        for path, forms in load(self.locked / "scenario-keys.json").items():
            taken = today.get(path, set())
            taken = taken | {"integer"} if "number" in taken else taken
            if path not in today or not taken.issuperset(forms.split()):
                lost.append(f"{path} took {forms}, and takes {' '.join(sorted(taken)) or 'nothing'}")
        self.assertEqual(lost, [])

    def test_a_resolved_scenario_reads_back(self) -> None:
        for path in self.saved("resolved-*.json"):
            with self.subTest(path.name):
                today = json.dumps(self.result(f"run {path.name}")["scenario"]).replace(f"{self.folder}/", "")
                self.assertEqual(list(losses(load(path), json.loads(today))), [])

    def test_a_profile_reads_back(self) -> None:
        usual_warnings = self.result("parts training.json")["warnings"]
        for path in self.saved("profile-*.json"):
            with self.subTest(path.name):
                saved = load(path)
                kept = {name: value for name, value in saved["parameters"].items() if name not in MIGRATED_PARAMETERS}
                stated = {key: value for key, value in (("parameters", kept), ("errors", saved.get("errors"))) if value}
                for flag in ("--profile ", "--set cluster.profile="):
                    result = self.result(f"parts training.json {flag}{path.name}")
                    self.assertEqual(list(losses(stated, result["scenario"]["cluster"]["profile"])), [])
                    self.assertEqual(result["warnings"], usual_warnings)
                self.assertGreater(self.result(f"run training.json --profile {path.name}")["step_time_s"], 0)

    def test_a_price_sheet_sets_each_price(self) -> None:
        # Doubled, the prices cannot be mistaken for the catalog's.
        rows = list(csv.DictReader((self.folder / "prices.csv").read_text("utf-8").splitlines()))
        with (self.folder / "doubled.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows({**row, "unit_usd": 2 * float(row["unit_usd"])} for row in rows)
        for name, factor in (("prices.csv", 1), ("doubled.csv", 2)):
            result = self.result(f"parts experts.json --set cost.prices={name}")
            prices = {row["item"]: factor * float(row["unit_usd"]) for row in rows}
            self.assertEqual(list(losses(prices, {item["item"]: item["unit_usd"] for item in result["items"]})), [])

    def test_shards_merge_with_every_figure_that_they_hold(self) -> None:
        shards = self.saved("shard-*.json")
        points = {row["point"]["index"]: row for shard in shards for row in load(shard)["results"]}
        merged = self.result("merge " + " ".join(shard.name for shard in shards))
        self.assertEqual(list(losses([points[index] for index in sorted(points)], merged["results"])), [])

    def test_an_interrupted_sweep_is_finished(self) -> None:
        # Saved points are kept only while the inputs and the fitted parameters are the same, so no figure is compared.
        saved = load(self.folder / "progress.json")
        self.assertIn("unfinished, with 1 of 2 points", call(PROGRAM, self.folder, "merge progress.json").stderr)
        sweep = self.result("sweep interrupted.json --progress-file progress.json")
        self.assertEqual((sweep["sweep"]["complete"], len(sweep["results"])), (True, saved["sweep"]["points"]))
        self.assertEqual(sweep["results"][0]["point"], saved["results"][0]["point"])


def load_tests(loader: unittest.TestLoader, _tests: unittest.TestSuite, _pattern: Any) -> unittest.TestSuite:
    suite = loader.loadTestsFromTestCase(Checks)
    for locked in sorted((HERE / "releases").iterdir()):
        for name in loader.getTestCaseNames(Release):
            case = Release(name)
            case.locked = locked
            suite.addTest(case)
    return suite


if __name__ == "__main__":
    unittest.main()
