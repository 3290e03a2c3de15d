#!/usr/bin/env python3
"""Records what a released Rackcast promises, in releases/COMMIT beside this script.

PROGRAM is the release's `rackcast`, where it was built: its source and its archives are read too.
"""

import argparse
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calls import SCENARIOS, WITH_A_BAD_POINT, Call, all_calls
from observe import (
    Types,
    add_schema_forms,
    add_types,
    call,
    catalog_names,
    columns_of,
    environment,
    load,
    take_written,
    values_at,
)

HERE = Path(__file__).resolve().parent


@dataclass
class Release:
    program: Path
    source: Path
    files: Path

    def answer(self, line: str) -> str:
        done = call(self.program, self.files, line)
        if done.returncode != 0:
            sys.exit(f"rackcast {line}\n{done.stderr}")
        return done.stdout

    def save(self, name: str, text: str) -> None:
        (self.files / name).write_text(text, encoding="utf-8")


def save_scenarios(release: Release) -> None:
    release.answer("export exported.json -o step")
    release.answer("init --model gpt2 --gpus 16 --sequence-length 1024 -o init.json")
    release.save("result.json", release.answer("run training.json --json"))
    release.save("prices.csv", release.answer("parts experts.json --csv"))
    for names in SCENARIOS.values():
        for name in names:
            scenario = json.loads(release.answer(f"run {name} --json"))["scenario"]
            # A trace is named by its whole path, which differs from one machine to the next.
            release.save(f"resolved-{name}", json.dumps(scenario).replace(f"{release.files}/", "") + "\n")


def save_measurements(release: Release) -> None:
    """The release's first record of each shape, and its kit's output from a real GPU."""
    folder = release.source / "calibrate/measurements"
    shutil.copy(folder / "kit-h100.json", release.files / "kit.json")
    records: dict[tuple[str, ...], str] = {}
    kernels: dict[str, str] = {}
    for path in sorted(folder.glob("*.jsonl")):
        for line in path.read_text("utf-8").splitlines(keepends=True):
            record = json.loads(line)
            if "kernel" in record:
                kernels.setdefault(record["kernel"], line)
            else:
                records.setdefault(tuple(record["measured"]), line)
    release.save("records.jsonl", "".join(records.values()))
    release.save("kernels.jsonl", "".join(kernels.values()))


def parameter_table(release: Release, scratch: Path) -> list[list[str]]:
    build = release.program.parent
    archives = [str(build / f"{name}/librackcast_{name}.a") for name in ("models", "topologies", "sim")]
    lister = str(scratch / "list_parameters")
    source = str(HERE / "list_parameters.cpp")
    subprocess.run(["c++", "-std=c++20", f"-I{release.source}", source, *archives, "-lfmt", "-o", lister], check=True)
    return [line.split() for line in subprocess.check_output([lister], encoding="utf-8").splitlines()]


def save_profiles(release: Release, scratch: Path) -> None:
    """One from a small fit, one with every parameter, and one at each end of their bounds, where a fit may stop."""
    release.answer("calibrate few-records.jsonl -o profile-fitted.json")
    table = parameter_table(release, scratch)
    shipped = load(release.source / "scenarios/catalog/profile.json")["parameters"]
    for name, values in (
        ("whole", {name: shipped.get(name, float(prior)) for name, prior, _, _ in table}),
        ("lowest", {name: float(low) for name, _, low, _ in table}),
        ("highest", {name: float(high) for name, _, _, high in table}),
    ):
        start = scratch / "start.json"
        start.write_text(json.dumps({"version": 1, "parameters": values}), encoding="utf-8")
        release.answer(f"calibrate kernels.jsonl --profile {shlex.quote(str(start))} -o profile-{name}.json")


def save_sweeps(release: Release, scratch: Path) -> None:
    for shard in (1, 2):
        text = release.answer(f"sweep training.json {WITH_A_BAD_POINT} --shard {shard}/2 --json")
        release.save(f"shard-{shard}.json", text)
    # Ctrl-C has to come while the first point is worked on, so ever later moments are tried.
    progress = release.files / "progress.json"
    words = [str(release.program), "sweep", "interrupted.json", "--threads", "1", "--progress-file", progress.name]
    for attempt in range(40):
        with subprocess.Popen(words, cwd=release.files, env=environment(scratch), stdout=subprocess.DEVNULL) as sweep:
            time.sleep(0.01 * 1.2**attempt)
            sweep.send_signal(signal.SIGINT)
        if progress.exists() and load(progress)["results"]:
            return
    sys.exit("the sweep could not be stopped half way")


def record_call(release: Release, folder: Path, each: Call, keys: dict[str, Types]) -> dict[str, Any]:
    done = call(release.program, folder, each.line)
    if each.line.startswith("inspect") and "this answer has no table" in done.stderr:
        return {}  # a later release may give it one
    if done.returncode != each.status:
        sys.exit(f"rackcast {each.line}\nended with status {done.returncode}: {done.stderr}")
    record: dict[str, Any] = {"line": each.line, "status": each.status, "prints": bool(done.stdout)}
    if each.group:
        answer = json.loads(done.stdout)
        add_types(keys.setdefault(each.group, {}), answer)
        record.update(group=each.group, stated={path: values_at(answer, path) for path in each.stated})
        if absent := [path for path, values in record["stated"].items() if not values]:
            sys.exit(f"rackcast {each.line}\nhas no {absent}")
    if "--csv" in each.line:
        record["columns"] = columns_of(done.stdout)
    if written := take_written(folder, keys):
        record["writes"] = written
    return record


def untried(release: Release, calls: list[Call]) -> list[str]:
    """The commands and flags of --help that no call uses."""
    lines = [shlex.split(each.line) for each in calls if each.status == 0]
    commands = re.findall(r"(?m)^  ([a-z]+) ", release.answer("--help").split("Commands")[1].split("\n\n")[0])
    missing = []
    for command in commands:
        used = {word for words in lines if words[0] == command for word in words}
        flags = re.findall(r"(?m)^  (?:(-\w), )?(--[\w-]+)", release.answer(f"{command} --help"))
        wanted = {command, *(flag for pair in flags for flag in pair if flag)}
        missing += [f"{command} {word}" for word in sorted(wanted - used)]
    return missing


def joined(types: Types) -> dict[str, str]:
    return {path: " ".join(sorted(names)) for path, names in types.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, metavar="PROGRAM")
    parser.add_argument("commit", metavar="COMMIT")
    options = parser.parse_args()
    program, commit = options.program.resolve(), options.commit
    if not re.fullmatch("[0-9a-f]{7,40}", commit):
        parser.error(f"{commit} is not a commit's hash")
    cache = program.parent / "CMakeCache.txt"
    found = re.search(r"CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", cache.read_text("utf-8")) if cache.exists() else None
    if not found:
        parser.error(f"{program} does not lie in its build folder")
    source = Path(found[1])

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        locked = scratch / commit
        release = Release(program, source, Path(shutil.copytree(HERE / "inputs", locked / "files")))
        calls = all_calls()
        if missing := untried(release, calls):
            sys.exit(f"calls.py has no call of: {', '.join(missing)}")
        save_scenarios(release)
        save_measurements(release)
        save_profiles(release, scratch)
        save_sweeps(release, scratch)
        shutil.rmtree(release.files / "cache", ignore_errors=True)

        folder = Path(shutil.copytree(release.files, scratch / "calls"))
        keys: dict[str, Types] = {}
        records = list(filter(None, (record_call(release, folder, each, keys) for each in calls)))
        forms: Types = {}
        add_schema_forms(forms, json.loads(release.answer("schema")))
        (locked / "calls.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records), encoding="utf-8")
        for name, content in (
            ("json-keys", {group: joined(types) for group, types in keys.items()}),
            ("scenario-keys", joined(forms)),
            ("catalog", catalog_names(program, folder)),
        ):
            (locked / f"{name}.json").write_text(json.dumps(content, indent=0) + "\n", encoding="utf-8")

        target = HERE / "releases" / commit
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(locked, target)
    print(f"{target}: {len(records)} calls, {sum(map(len, keys.values()))} JSON keys, {len(forms)} scenario keys")


if __name__ == "__main__":
    main()
