"""seeds.py GROUP FOLDER PROGRAM SAMPLES: fills the folder with small inputs for that group's fuzzer to start from."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LONGEST = 4096
JOB = {
    "workload": {"model": "gpt2", "sequence_length": 64, "global_batch": 4, "plan": {"pipeline": 2}},
    "cluster": {"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 4}},
    "sweep": {"seed": [1]},
}


def printed(program: str, command: str, *flags: str) -> bytes:
    return subprocess.check_output([program, command, "-", *flags], input=json.dumps(JOB).encode())


def pieces(path: Path) -> Iterator[bytes]:
    """A small file whole; of a longer one, its start, and its start joined to its end."""
    content = path.read_bytes()
    yield content[:LONGEST]
    if len(content) > LONGEST:
        yield content[: LONGEST // 3] + content[-LONGEST * 2 // 3 :]


def scenario_seeds(program: str, _samples: Path) -> Iterator[bytes]:
    for path in [*ROOT.glob("scenarios/examples/*.json"), *ROOT.glob("tests/fixtures/scenarios/*.json")]:
        yield re.sub(rb"\s+", b" ", re.sub(rb"(?m)^\s*//.*|\s// .*", b"", path.read_bytes()))
    for path in ROOT.glob("calibrate/measurements/*.jsonl"):
        yield from path.read_bytes().splitlines()[::25]
    yield json.dumps(json.loads(printed(program, "run", "--json"))["scenario"]).encode()
    shard = json.loads(printed(program, "sweep", "--json"))
    del shard["results"][0]["scenario"]
    yield json.dumps(shard).encode()
    yield '// note\n{"name": "é", /* and */ "cluster": {"nodes": "1,536",},}'.encode("utf-16")
    for line in ("400Gbps", "900 GB/s bidirectional", "1,536", "2T", "80%", "2:1", "1.5e3 us", "80 GiB", "2/7"):
        yield line.encode()
    yield from (b"cluster.node.nic_rate=200 Gb/s", b'workload.plan={"tensor": 2}', b"--soak 1.5h --max-size=64MiB")
    yield b"SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4 RANK=1 WORLD_SIZE=2 MASTER_ADDR=localhost MASTER_PORT=9"


def inspect_seeds(program: str, samples: Path) -> Iterator[bytes]:
    ours = [*ROOT.glob("tests/calibrate/readers/fixtures/**/*.*"), *ROOT.glob("tests/fixtures/scenarios/t[io]*")]
    ours += [*ROOT.glob("tests/fixtures/jobs/*"), *samples.glob("job-traces/*")]
    ours += [*ROOT.glob("tests/fixtures/clusters/*"), *samples.glob("clusters/*")]
    ours += [*ROOT.glob("tests/fixtures/trainers/*"), *samples.glob("jobs/*")]
    for path in [*ours, *samples.glob("logs/*/*"), *samples.glob("models/*/config.json")]:
        yield from pieces(path)
    yield from (ROOT / "calibrate/measurements/kernels.jsonl").read_bytes().splitlines()[::30]
    yield printed(program, "parts", "--csv")
    yield b'sep=;\nQuotes\n\nitem;unit price (USD)\nrack;"1.499,00 $"\n'
    yield b"TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10 00:00:00.5,100,10\n2024-05-10T00:00:01Z,7,2\n"
    yield b"time_s\tinput_tokens\toutput_tokens\n0\t5\t1\n1.5\t9\t3\n"


def chakra_seeds(program: str, samples: Path) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        printed(program, "export", "-o", f"{folder}/step")
        for path in [*Path(folder).glob("*.et"), *samples.glob("chakra/**/*.et")]:
            yield from pieces(path)


if __name__ == "__main__":
    group, target, rackcast, shared = sys.argv[1:]
    seeds = {"scenario": scenario_seeds, "inspect": inspect_seeds, "chakra": chakra_seeds}[group]
    for number, seed in enumerate(seeds(rackcast, Path(shared))):
        (Path(target) / str(number)).write_bytes(seed)
