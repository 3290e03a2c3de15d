#!/usr/bin/env python3
"""Runs the first rank of a many-GPU PyTorch job on one GPU, and prints its step time and peak of allocated memory.

The collectives are PyTorch's fake ones, which move nothing between ranks, so the rank's kernels and tensors are real and
its waits are absent. The model is that of training_steps.py, split as torchtitan splits its own.
"""

import argparse
import collections
import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import Replicate, Shard, parallel
from torch.distributed.tensor.experimental import context_parallel
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.checkpoint import CheckpointPolicy, create_selective_checkpoint_contexts
from training_steps import Json, Transformer, cross_entropy, measure


def split_tensors(model: Transformer, mesh: DeviceMesh) -> None:
    """Tensor and sequence parallelism, with the vocabulary split as far as the loss."""
    ends = {
        "embedding": parallel.RowwiseParallel(input_layouts=Replicate(), output_layouts=Shard(1)),
        "norm": parallel.SequenceParallel(),
        "head": parallel.ColwiseParallel(input_layouts=Shard(1), output_layouts=Shard(-1), use_local_output=False),
    }
    parallel.parallelize_module(model, mesh, ends)
    for block in model.blocks:
        styles = {name: parallel.ColwiseParallel() for name in ("query", "key", "value", "gate", "up")}
        styles |= {name: parallel.RowwiseParallel(output_layouts=Shard(1)) for name in ("out", "down")}
        for norm in ("attention_norm", "mlp_norm"):
            setattr(block, norm, nn.Sequential(getattr(block, norm), nn.Identity()))
            styles[norm + ".0"] = parallel.SequenceParallel()
            styles[norm + ".1"] = parallel.PrepareModuleInput(input_layouts=Shard(1), desired_input_layouts=Replicate())
        parallel.parallelize_module(block, mesh, styles)


def keep_every_second_product() -> Any:
    products: collections.Counter[bool] = collections.Counter()
    attention = torch.ops.aten._scaled_dot_product_flash_attention.default
    scatter = torch.ops._c10d_functional.reduce_scatter_tensor.default

    def policy(context: Any, operator: Any, *_arguments: Any, **_options: Any) -> Any:
        keep = operator in (attention, scatter)
        if operator == torch.ops.aten.mm.default:
            products[context.is_recompute] += 1
            keep = products[context.is_recompute] % 2 == 1
        return CheckpointPolicy.MUST_SAVE if keep else CheckpointPolicy.PREFER_RECOMPUTE

    return create_selective_checkpoint_contexts(policy)


def build_step(workload: Json) -> Callable[[], None]:
    plan, compiled = workload["plan"], workload["software"]["compiled"]
    data, context, tensor = plan["data"], plan["context"], plan["tensor"]
    dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=data * context * tensor)
    mesh = init_device_mesh("cuda", (data * context, tensor), mesh_dim_names=("shard", "tensor"))
    ring = init_device_mesh("cuda", (data, context, tensor), mesh_dim_names=("data", "context", "rest"))["context"]
    with torch.device("cuda"):
        model = Transformer(workload["model"], workload["sequence_length"] // context)
    if tensor > 1:
        split_tensors(model, mesh["tensor"])
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16, reduce_dtype=torch.float32)
    for index, block in enumerate(model.blocks):
        if context > 1:
            block.repeats, block.grouped = workload["model"]["heads"] // workload["model"]["kv_heads"], False
        if plan["recompute"] == "full":
            block = checkpoint_wrapper(block)
        elif plan["recompute"] == "selective":
            block = checkpoint_wrapper(block, context_fn=keep_every_second_product)
        if compiled:
            block.compile(dynamic=False)
        model.blocks[index] = fully_shard(block, mesh=mesh["shard"], mp_policy=policy)
    fully_shard(model, mesh=mesh["shard"], mp_policy=policy)
    loss = torch.compile(cross_entropy, dynamic=False) if compiled else cross_entropy
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    shape = (plan["micro_batch"], workload["sequence_length"])

    def step() -> None:
        # Only this rank's part of the vocabulary has values.
        batch = [torch.randint(workload["model"]["vocab"] // tensor, shape, device="cuda") for _ in range(2)]
        with contextlib.ExitStack() as modes:
            modes.enter_context(sdpa_kernel(SDPBackend.FLASH_ATTENTION))
            if tensor > 1:
                modes.enter_context(parallel.loss_parallel())
            if context > 1:
                split = context_parallel(ring, buffers=batch, buffer_seq_dims=[1, 1], no_restore_buffers=set(batch))
                modes.enter_context(split)
            loss(model(batch[0]), batch[1]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path, help="lines with a `scenario` of one micro-batch a step")
    parser.add_argument("line", type=int, help="the one to run, from 1")
    parser.add_argument("--gpu", required=True, help="this GPU's name in the catalog")
    options = parser.parse_args()

    scenario = json.loads(options.records.read_text().splitlines()[options.line - 1])["scenario"]
    scenario["cluster"]["node"]["gpu"] = options.gpu
    measured = measure(build_step(scenario["workload"]), seconds=2)
    source = f"measured for this project on one {torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    figures = {"lone_step_time_s": measured["step_time_s"], "peak_memory_bytes": measured["peak_memory_bytes"]}
    print(json.dumps({"source": source, "scenario": scenario, "measured": figures}), flush=True)


if __name__ == "__main__":
    main()
