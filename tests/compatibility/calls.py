"""The calls that lock a release. Each release keeps its own copy of them, so this list may follow the program."""

from collections.abc import Iterator
from dataclasses import dataclass

# By workload kind.
SCENARIOS = {
    "training": ["training.json", "experts.json", "video.json"],
    "collective": ["collective.json"],
    "serving": ["serving.json", "serving-target.json", "serving-arrivals.json"],
    "trace": ["trace.json"],
    "pipeline": ["pipeline.json"],
}
TWO_OFFERS = """--set 'variants={"Fast": {}, "Slow": {"cluster": {"node": {"gpu": "a100-sxm-80gb", "nics": 1}}}}'"""
TWO_SIZES = "--set 'sweep.cluster.nodes=[2, 4]'"
OWN_OR_RENT = """--set 'variants={"Own": {}, "Rent": {"cost": {"term": "on-demand"}}}'"""
WITH_A_BAD_POINT = "--set 'sweep.workload.global_batch=[32, 7, 64]'"
EVERY_CHANGE = "--set cluster.placement=scattered --profile profile-fitted.json --seed 7 --every-rank"
MEASURED = "records[].figures[].measured"


@dataclass
class Call:
    line: str
    # The JSON of all the calls of one group is looked at together, so that no key hangs on one prediction.
    group: str = ""
    status: int = 0
    # Paths in its JSON whose values the input states. No prediction belongs here.
    stated: tuple[str, ...] = ()


def in_each_format(group: str, line: str, stated: tuple[str, ...] = ()) -> Iterator[Call]:
    yield Call(f"{line} --json --threads 1", group, stated=stated)
    yield Call(f"{line} --csv")
    yield Call(f"{line} --html report.html --color never")


def study_calls() -> Iterator[Call]:
    for kind, (first, *others) in SCENARIOS.items():
        yield from in_each_format(f"run {kind}", f"run {first}", ("kind",))
        yield from (Call(f"run {other} --json", f"run {kind}") for other in others)
        yield from in_each_format(f"compare {kind}", f"compare {first} {TWO_OFFERS}", ("results[].name",))
        yield from in_each_format(f"sweep {kind}", f"sweep {first} {TWO_SIZES}", ("results[].point", "sweep.keys"))
    for kind in ("training", "serving"):
        yield from in_each_format(f"plan {kind}", f"plan {kind}.json --top 2", ("results[].kind",))
    for kind in ("training", "serving", "pipeline"):
        yield from in_each_format(f"design {kind}", f"design {kind}.json {TWO_SIZES} --set design.budget_usd=1e7")
    yield Call(f"compare training.json {OWN_OR_RENT} --json", "compare training")
    yield Call("compare training.json experts.json init.json --json", "compare training", stated=("results[].name",))
    yield Call(f"sweep training.json {WITH_A_BAD_POINT} --shard 2/3 --json", "sweep training", stated=("sweep.shard",))
    yield Call(f"sweep training.json {TWO_SIZES} --slurm 2")
    yield from in_each_format("parts", "parts experts.json")
    yield from in_each_format("export", "export exported.json -o again")
    yield Call("run - --json < training.json", "run training", stated=("name",))
    yield Call("run storage-bound --color always")
    yield Call("run training.json --color auto")

    slow = f"training.json {TWO_OFFERS} --variant Slow"
    for group, line, scenario in (
        ("run training", f"run {slow} --timeline timeline.json", "scenario"),
        ("plan training", f"plan {slow} --top 1 --timeline timeline.json", "results[].scenario"),
        ("compare training", f"compare training.json {TWO_OFFERS} --timeline timeline.json", "results[].scenario"),
        ("design training", f"design training.json {TWO_SIZES} --timeline timeline.json", "results[].scenario"),
        ("sweep training", f"sweep training.json {TWO_SIZES} --progress-file kept.json", "results[].scenario"),
        ("parts", f"parts {slow}", "scenario"),
        ("export", f"export {slow} --output again", ""),
    ):
        keys = ("seed", "cluster.placement", "cluster.node.nics") if scenario else ()
        yield Call(f"{line} {EVERY_CHANGE} --json", group, stated=tuple(f"{scenario}.{key}" for key in keys))


def measurement_calls() -> Iterator[Call]:
    read = ("records[].id", "records[].family", "records[].grade", "records[].kind", MEASURED)
    yield from in_each_format("validate", "validate records.jsonl", read)
    yield Call("validate kit.json kernels.jsonl --json", "validate", stated=(MEASURED,))
    yield Call("validate --family own-h200 --json", "validate")
    for file, folds in (("few-records", "records"), ("few-records", "families"), ("eight-sizes", "sizes")):
        yield Call(f"validate {file}.jsonl --cross-validate {folds} --json", "validate", stated=("method",))
    yield from in_each_format("calibrate", "calibrate few-records.jsonl -o fitted.json")
    yield Call("calibrate kit.json -o fitted.json --json", "calibrate")
    chosen = "--family nccl --family megatron --without-family megatron"
    logs = f"nccl.log megatron.log --scenario training.json {chosen} --from-priors {EVERY_CHANGE} --json"
    yield Call(f"validate {logs}", "validate", stated=(MEASURED,))
    yield Call(f"calibrate {logs} --output fitted.json", "calibrate")

    for file, stated in (
        ("kit.json", ("gpus", "kernels", "notes", "complete")),
        ("kit-interrupted.json", ("runs", "complete")),
        ("records.jsonl", ("records",)),
        ("kernels.jsonl", ("kernels",)),
        ("nccl.log", ("runs",)),
        ("megatron.log", ("step_time_s",)),
        ("topo.txt", ("gpus", "nics")),
        ("topology.conf", ()),
        ("config.json", ()),
        ("profiler.json", ()),
        ("step", ("files", "ranks", "nodes", "compute_nodes", "groups")),
        ("profile-fitted.json", ()),
        ("resolved-training.json", ()),
    ):
        yield from in_each_format(f"inspect {file}", f"inspect {file}", ("kind", *stated))


def saved_file_calls() -> Iterator[Call]:
    shards = "shard-1.json shard-2.json"
    yield from in_each_format("merge", f"merge {shards}", ("results[].point", "sweep.points"))
    yield Call("merge shard-1.json", status=2)
    yield Call("merge progress.json", status=2)
    sizes = ("scenario.workload.global_batch", "scenario.workload.sequence_length", "scenario.cluster.nodes")
    yield Call("run init.json --json", "run training", stated=sizes)
    yield Call("run result.json --json", "run training", stated=("name", "scenario.workload.plan"))


def other_calls() -> Iterator[Call]:
    yield Call("init")
    yield Call("init -o mine.json")
    yield Call(
        "init --model gpt2 --gpu h200-sxm --gpus 8 --gpus-per-node 4 --technology roce --sequence-length 512"
        " --global-batch 16 --tokens 2T --output mine.json --force"
    )
    stated = ["workload.model.name", "workload.sequence_length", "workload.global_batch", "workload.tokens"]
    stated += ["cluster.nodes", "cluster.node.gpu.name", "cluster.node.gpus", "cluster.fabric.technology"]
    yield Call("run mine.json --json", "run training", stated=tuple(f"scenario.{key}" for key in stated))
    yield Call("init -o training.json", status=2)
    yield from in_each_format("examples", "examples")
    yield Call("examples node-size")
    yield from in_each_format("catalog", "catalog")
    yield from in_each_format("catalog", "catalog gpus")
    yield from in_each_format("catalog", "catalog h100", ("entries[].name",))
    for line in ("reference", "schema", "schema --json", "--help", "help", "--version", "run --help"):
        yield Call(line)
    yield from (Call(f"completion {shell}") for shell in ("bash", "zsh", "fish"))
    for line in ("run absent.json", "run training.json --no-such-flag", "no-such-command", "run trace.json --set a=1"):
        yield Call(line, status=2)


def all_calls() -> list[Call]:
    return [*study_calls(), *measurement_calls(), *saved_file_calls(), *other_calls()]
