#!/usr/bin/env python3
"""Times real training steps on one GPU, and prints them as measurement records.

Each record's scenario gives a Llama- or GPT-style model, trained under one-rank FSDP2: bf16 over fp32 weights and
gradients, FlashAttention-2 through SDPA, RMSNorm, rotary embeddings, fp32 cross-entropy, clipping and fused AdamW.
"""

import argparse
import gc
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Json = dict[str, Any]
WARM_UP_STEPS = 3
LEAST_STEPS = 3


def head_size(model: Json) -> int:
    return int(model.get("head_dim", model["hidden"] // model["heads"]))


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=-1)
    return x * cos + torch.cat((-second, first), dim=-1) * sin


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())


class Block(nn.Module):
    def __init__(self, model: Json) -> None:
        super().__init__()
        hidden, ffn_hidden = model["hidden"], model["ffn_hidden"]
        self.head_size = head_size(model)
        query_width = model["heads"] * self.head_size
        kv_width = model.get("kv_heads", model["heads"]) * self.head_size
        self.grouped = kv_width != query_width
        self.repeats = 1  # of each key-value head, before attention
        self.attention_norm = nn.RMSNorm(hidden)
        self.query = nn.Linear(hidden, query_width, bias=False)
        self.key = nn.Linear(hidden, kv_width, bias=False)
        self.value = nn.Linear(hidden, kv_width, bias=False)
        self.out = nn.Linear(query_width, hidden, bias=False)
        self.mlp_norm = nn.RMSNorm(hidden)
        self.gate = nn.Linear(hidden, ffn_hidden, bias=False) if model["gated_mlp"] else None
        self.up = nn.Linear(hidden, ffn_hidden, bias=False)
        self.down = nn.Linear(ffn_hidden, hidden, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        normed = self.attention_norm(x)
        by_head = (*normed.shape[:2], -1, self.head_size)
        query = rotate(self.query(normed).view(by_head), cos, sin).transpose(1, 2)
        key = rotate(self.key(normed).view(by_head), cos, sin).transpose(1, 2)
        value = self.value(normed).view(by_head).transpose(1, 2)
        if self.repeats > 1:
            key, value = key.repeat_interleave(self.repeats, 1), value.repeat_interleave(self.repeats, 1)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=self.grouped)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        normed = self.mlp_norm(x)
        if self.gate is None:
            return x + self.down(functional.gelu(self.up(normed)))
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed))


class Transformer(nn.Module):
    def __init__(self, model: Json, sequence_length: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(model["vocab"], model["hidden"])
        self.blocks = nn.ModuleList(Block(model) for _ in range(model["layers"]))
        self.norm = nn.RMSNorm(model["hidden"])
        self.head = nn.Linear(model["hidden"], model["vocab"], bias=False)
        if model.get("tied_embeddings", False):
            self.embedding.weight = self.head.weight
        frequencies = 10000.0 ** (-torch.arange(0, head_size(model), 2) / head_size(model))
        angles = torch.outer(torch.arange(sequence_length), frequencies).repeat(1, 2)[:, None, :]
        self.cos, self.sin = angles.cos().bfloat16(), angles.sin().bfloat16()

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x, self.cos, self.sin)
        return self.head(self.norm(x))


def build_step(workload: Json) -> Callable[[], None]:
    """Builds the workload's model and optimizer; the result runs one optimizer step."""
    plan, compiled = workload["plan"], workload["software"]["compiled"]
    if workload["precision"] != "bf16" or plan["recompute"] not in ("none", "full") or "experts" in workload["model"]:
        raise SystemExit("only dense bf16 models with recompute none or full can be run")
    with torch.device("cuda"):
        model = Transformer(workload["model"], workload["sequence_length"])
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16, reduce_dtype=torch.float32)
    for index, plain in enumerate(model.blocks):
        block = checkpoint_wrapper(plain) if plan["recompute"] == "full" else plain
        if compiled:
            block.compile(dynamic=False)
        model.blocks[index] = block
        fully_shard(block, mp_policy=policy)
    fully_shard(model, mp_policy=policy)
    loss = torch.compile(cross_entropy, dynamic=False) if compiled else cross_entropy
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    passes = workload["global_batch"] // plan["micro_batch"]
    shape = (passes, 2, plan["micro_batch"], workload["sequence_length"])

    def step() -> None:
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            for tokens, targets in torch.randint(workload["model"]["vocab"], shape, device="cuda"):
                (loss(model(tokens), targets) / passes).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return step


def measure(step: Callable[[], None], seconds: float) -> Json:
    """The median step and the peak of allocated memory, over `seconds` after a warm-up."""
    for _ in range(WARM_UP_STEPS):
        step()
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    times: list[float] = []
    while len(times) < LEAST_STEPS or sum(times) < seconds:
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return {"step_time_s": round(statistics.median(times), 5), "peak_memory_bytes": torch.cuda.max_memory_allocated()}


def release() -> None:
    torch.compiler.reset()
    gc.collect()
    torch.cuda.empty_cache()


def new_record(name: str, family: str, gpu: str, scenario: Json, measured: Json) -> Json:
    source = f"measured for this project on one {torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    about = {"id": name, "family": family, "grade": "A", "year": time.gmtime().tm_year, "source": source}
    cluster = {"nodes": 1, "node": {"gpu": gpu, "gpus": 1}}
    return {**about, "scenario": {**scenario, "cluster": cluster}, "measured": measured}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path, help="measurement records, one a line")
    parser.add_argument("--select", required=True, help="run the records whose id starts with this")
    parser.add_argument("--family", required=True, help="the family of the new records")
    parser.add_argument("--gpu", required=True, help="this GPU's name in the catalog")
    parser.add_argument("--seconds", type=float, default=3.0, help="time spent measuring each record")
    options = parser.parse_args()

    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    for record in map(json.loads, options.records.read_text().splitlines()):
        if not record["id"].startswith(options.select):
            continue
        measured = measure(build_step(record["scenario"]["workload"]), options.seconds)
        name = options.family + record["id"].removeprefix(record["family"])
        print(json.dumps(new_record(name, options.family, options.gpu, record["scenario"], measured)), flush=True)
        release()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
