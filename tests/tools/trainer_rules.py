"""What each trainer checks before it starts, written from the trainers' sources and apart from the program's own list."""

import html
import json
import re
from collections.abc import Callable, Iterator
from typing import Any


class Job:
    """A resolved workload, under the usual letters."""

    def __init__(self, workload: dict[str, Any]) -> None:
        self.plan, self.model, self.software = workload["plan"], workload["model"], workload["software"]
        plan = self.plan
        self.t, self.c, self.p, self.d = (int(plan[key]) for key in ("tensor", "context", "pipeline", "data"))
        self.v, self.e, self.et = (int(plan[key]) for key in ("virtual_stages", "expert", "expert_tensor"))
        self.b, self.zero, self.shards = (int(plan[key]) for key in ("micro_batch", "zero", "shard_group"))
        self.heads, self.kv_heads, self.layers = (int(self.model[key]) for key in ("heads", "kv_heads", "layers"))
        self.experts = int(self.model.get("experts", {}).get("count", 0))
        self.splits_sequence = bool(plan["sequence_parallel"]) and self.t > 1
        self.overlaps_tensor = bool(plan["overlap_tensor"]) and self.t > 1
        self.narrow = workload["precision"] in ("fp8", "fp4")
        ranks = self.t * self.c * self.p * self.d
        # Reinforcement learning packs its responses, on some of its GPUs, so its scenario states none of these.
        packs = workload["kind"] == "rl"
        self.gpus = ranks if packs else int(workload["gpus"])
        self.sequence = 2 * self.t * self.c if packs else int(workload["sequence_length"])
        self.batch = self.b * self.d * self.p if packs else int(workload["global_batch"])
        self.m = self.batch // (self.b * self.d)


def divides(part: int, whole: int) -> bool:
    return whole % part == 0


def widths_suit_fp8(j: Job) -> bool:
    inner = (j.model["experts"]["ffn_hidden"], j.et) if j.experts else (j.model["ffn_hidden"], j.t)
    return divides(16, j.model["hidden"]) and divides(16 * inner[1], inner[0])


Rules = dict[str, Callable[[Job], bool]]

EVERY: Rules = {
    "the sizes multiply to the GPUs": lambda j: j.t * j.c * j.p * j.d == j.gpus,
    "b d divides the batch": lambda j: divides(j.b * j.d, j.batch),
    "t divides the heads": lambda j: divides(j.t, j.heads),
    "e divides the experts": lambda j: divides(j.e, j.experts or 1),
}
RULES: dict[str, Rules] = {
    "megatron-core": {
        "key-value heads are a multiple or a divisor of t": lambda j: (
            divides(j.t, j.kv_heads) or divides(j.kv_heads, j.t)
        ),
        "2c divides the sequence": lambda j: j.c == 1 or divides(2 * j.c, j.sequence),
        "c needs fused attention": lambda j: j.c == 1 or j.software["flash_attention"],
        "t divides a rank's sequence": lambda j: not j.splits_sequence or divides(j.t, j.sequence // j.c),
        "tensor overlap needs sequence parallelism": lambda j: j.splits_sequence or not j.overlaps_tensor,
        "experts under t need sequence parallelism": lambda j: not j.experts or j.t == 1 or j.splits_sequence,
        "v needs a pipeline": lambda j: j.v == 1 or j.p > 1,
        "under v, p divides m": lambda j: j.v == 1 or (j.m >= j.p and divides(j.p, j.m)),
        "et e p divides the GPUs": lambda j: divides(j.et * j.e * j.p, j.gpus),
        "experts with biases need et 1": lambda j: not j.experts or j.model["biases"] != "all" or j.et == 1,
        "FSDP needs p 1": lambda j: j.zero < 2 or j.p == 1,
        "optimizer copies divide d c": lambda j: divides(j.shards, j.d * j.c),
        "optimizer copies divide the experts' data size": lambda j: (
            not (j.experts and j.zero) or divides(j.d * j.c // j.shards, j.gpus // (j.p * j.e * j.et))
        ),
        "fp8 needs widths of 16": lambda j: not j.narrow or widths_suit_fp8(j),
    },
    "pytorch": {
        "t divides the key-value heads": lambda j: divides(j.t, j.kv_heads),
        "no pipeline with tied embeddings": lambda j: j.p == 1 or not j.model["tied_embeddings"],
        "a micro-batch's tokens divide": lambda j: divides(
            (j.t if j.splits_sequence else 1) * (2 * j.c if j.c > 1 else 1), j.b * j.sequence
        ),
        "e divides shard c t": lambda j: divides(j.e, (j.shards if j.zero else j.c) * j.t),
        "no expert tensor size": lambda j: j.e == 1 or j.et == 1,
        "a V has two stages a rank": lambda j: j.p == 1 or j.plan["schedule"] != "dualpipe-v" or j.v == 2,
        "a looped schedule has two or more": lambda j: j.p == 1 or j.plan["schedule"] != "zero-bubble" or j.v >= 2,
        "stages are at most L + 2": lambda j: j.p * j.v <= j.layers + 2,
        "a pipeline needs graphs off": lambda j: j.p == 1 or j.software.get("cuda_graphs", "none") == "none",
        "no ZeRO 1": lambda j: j.zero != 1 or j.d * j.c == 1,
        "gradients are reduced in fp32": lambda j: bool(j.software.get("fp32_gradients", True)),
        "tensor overlap needs compiling": lambda j: j.software["compiled"] or not j.overlaps_tensor,
    },
    "megatron-deepspeed": {
        "a pipeline takes ZeRO 0 or 1": lambda j: j.p == 1 or j.zero < 2,
        "no interleaving": lambda j: j.v == 1,
        "t divides the key-value heads": lambda j: divides(j.t, j.kv_heads),
        "experts under ZeRO 3 are not split": lambda j: not j.experts or j.zero < 3 or j.t * j.c * j.et == 1,
        "context ranks exchange heads": lambda j: j.c == 1 or j.plan["context_exchange"] == "all-to-all",
    },
    "llm-foundry": {"p, c and v are 1": lambda j: j.p * j.c * j.v == 1},
    "nanotron": {"no interleaving": lambda j: j.v == 1, "no ZeRO 2 or 3": lambda j: j.zero < 2},
}


def broken_rules(workload: dict[str, Any]) -> list[str]:
    job = Job(workload)
    return [name for name, holds in {**EVERY, **RULES.get(job.software["base"], {})}.items() if not holds(job)]


def trained_within(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and value.get("kind") in ("training", "rl") and isinstance(value.get("plan"), dict):
        yield value
    elif isinstance(value, dict):
        for inner in value.values():
            yield from trained_within(inner)


def trained_in_report(page: str) -> Iterator[dict[str, Any]]:
    """The jobs that train, among the resolved scenarios with which an HTML report ends."""
    for block in re.findall(r"<pre>(\{.*?)</pre>", page, re.DOTALL):
        yield from trained_within(json.loads(html.unescape(block)).get("workload"))
