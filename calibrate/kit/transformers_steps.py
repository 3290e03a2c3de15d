#!/usr/bin/env python3
"""Times real fine-tuning steps of Hugging Face Transformers on one GPU, and the speed of its host.

The models are Transformers' own classes with random weights: eager, with SDPA's own choice of kernel, clipping and
fused AdamW. Full training is bf16 over fp32 weights under one-rank FSDP2. LoRA is PEFT's default: fp32 adapters on a
bf16 base, under autocast. Without a file of shapes, only the host's speed is printed.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peft
import torch
import torch.distributed as dist
import transformers
from torch import nn
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from training_steps import Json, head_size, measure, new_record, release

# So small that the GPU always waits for the host.
HOST_PROBE: Json = {
    "model": {"layers": 8, "hidden": 512, "heads": 4, "kv_heads": 2, "ffn_hidden": 1024, "vocab": 1024},
    "sequence_length": 128,
    "global_batch": 2,
    "precision": "bf16",
    "plan": {"micro_batch": 1, "recompute": "none"},
}
# The probe's step on the host of the built-in `own-transformers` records.
REFERENCE_PROBE_S = 0.076
MODEL_SIZES = {"layers", "hidden", "heads", "ffn_hidden", "vocab"}
MODEL_OPTIONS = {"name", "kv_heads", "head_dim", "tied_embeddings", "gated_mlp", "biases", "qk_norm"}
LORA_TARGETS = {
    "all": "all-linear",
    "attention": ["q_proj", "k_proj", "v_proj", "o_proj"],
    "qkv": ["q_proj", "k_proj", "v_proj"],
}


def language_config(model: Json, sizes: Json) -> Any:
    """The configuration of the architecture that has the model's features."""
    sizes = sizes | {
        "vocab_size": model["vocab"],
        "num_key_value_heads": model.get("kv_heads", model["heads"]),
        "head_dim": head_size(model),
        "tie_word_embeddings": model.get("tied_embeddings", False),
        "use_cache": False,
    }
    if "experts" not in model:
        if model.get("qk_norm"):
            return transformers.Qwen3Config(**sizes)
        return (transformers.Qwen2Config if model.get("biases") == "qkv" else transformers.LlamaConfig)(**sizes)
    experts = model["experts"]
    sizes |= {"num_experts_per_tok": experts["active"], "intermediate_size": experts["ffn_hidden"]}
    if not model.get("qk_norm"):
        return transformers.MixtralConfig(**sizes, num_local_experts=experts["count"])
    # OLMoE normalises queries and keys over all heads at once, which no key of a model says.
    if model.get("name", "").startswith("olmoe"):
        return transformers.OlmoeConfig(**sizes, num_experts=experts["count"])
    return transformers.Qwen3MoeConfig(
        **sizes, num_experts=experts["count"], moe_intermediate_size=experts["ffn_hidden"], norm_topk_prob=True
    )


def random_network(model: Json, dtype: torch.dtype) -> Any:
    sizes = {
        "num_hidden_layers": model["layers"],
        "hidden_size": model["hidden"],
        "num_attention_heads": model["heads"],
        "intermediate_size": model["ffn_hidden"],
    }
    if "patches" in model:
        maker = transformers.AutoModelForImageClassification
        config = transformers.ViTConfig(**sizes, **model["patches"], num_labels=model["vocab"])
    else:
        maker, config = transformers.AutoModelForCausalLM, language_config(model, sizes)
    with torch.device("cuda"):
        return maker.from_config(config, dtype=dtype, attn_implementation="sdpa").train()


def build_network(workload: Json) -> Any:
    """The workload's model, with its adapters or its sharding."""
    recompute, lora = workload["plan"]["recompute"], workload.get("lora")
    network = random_network(workload["model"], torch.bfloat16 if lora else torch.float32)
    if recompute == "full":
        network.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})
    if lora:
        targets = LORA_TARGETS[lora.get("targets", "all")]
        config = peft.LoraConfig(r=lora["rank"], lora_alpha=2 * lora["rank"], target_modules=targets)
        return peft.get_peft_model(network, config)
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16, reduce_dtype=torch.float32)
    for layer in [part for part in network.modules() if isinstance(part, transformers.GradientCheckpointingLayer)]:
        fully_shard(layer, mp_policy=policy)
    return fully_shard(network, mp_policy=policy)


def random_batch(workload: Json) -> Json:
    model, size = workload["model"], workload["plan"]["micro_batch"]
    if "patches" in model:
        side = model["patches"]["image_size"]
        images = torch.randn(size, 3, side, side, device="cuda", dtype=torch.bfloat16)
        return {"pixel_values": images, "labels": torch.randint(model["vocab"], (size,), device="cuda")}
    tokens = torch.randint(model["vocab"], (size, workload["sequence_length"]), device="cuda")
    return {"input_ids": tokens, "labels": tokens}


def build_step(workload: Json, network: Any) -> Callable[[], None]:
    """The result runs one optimizer step."""
    trained = [weights for weights in network.parameters() if weights.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=1e-5, fused=True)
    passes = workload["global_batch"] // workload["plan"]["micro_batch"]

    def step() -> None:
        for _ in range(passes):
            with torch.autocast("cuda", torch.bfloat16, enabled="lora" in workload):
                loss = network(**random_batch(workload)).loss
            (loss / passes).backward()
        nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return step


def run(workload: Json, seconds: float) -> Json:
    measured = measure(build_step(workload, build_network(workload)), seconds)
    release()
    return measured


def host_speed(seconds: float) -> float:
    return round(REFERENCE_PROBE_S / float(run(HOST_PROBE, seconds)["step_time_s"]), 2)


def read_workload(line: str) -> Json:
    """The workload of a line that holds one, or holds a record. Refuses what would run as something else."""
    given = json.loads(line)
    workload: Json = {"kind": "training", "precision": "bf16", **given.get("scenario", {}).get("workload", given)}
    model = workload["model"]
    if not isinstance(model, dict):
        raise ValueError("give the model's sizes, not its name")
    zero = 0 if "lora" in workload else 3
    plan = workload["plan"] = {"recompute": "none", **workload["plan"], "data": 1, "zero": zero}
    if workload["precision"] != "bf16" or plan["recompute"] not in ("none", "full"):
        raise ValueError("only bf16 with recompute none or full can be run")
    if plan["micro_batch"] < 1 or workload["global_batch"] % plan["micro_batch"] != 0:
        raise ValueError("global_batch must be a multiple of plan.micro_batch")
    if model.get("gated_mlp", True) == ("patches" in model):
        raise ValueError("language models must have a gated feed-forward, and vision models a plain one")
    missing = MODEL_SIZES - model.keys()
    if missing:
        raise KeyError(min(missing))
    if "patches" not in model and "sequence_length" not in workload:
        raise KeyError("sequence_length")
    unknown = model.keys() - MODEL_SIZES - MODEL_OPTIONS - {"experts", "patches"}
    unknown |= model.get("experts", {}).keys() - {"count", "active", "ffn_hidden"}
    unknown |= plan.keys() - {"data", "zero", "micro_batch", "recompute"}
    if unknown:
        raise ValueError(f"these keys cannot be run: {', '.join(sorted(unknown))}")
    return workload | {"software": "transformers"}


def read_workloads(path: Path) -> list[Json]:
    workloads = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        try:
            if line.strip():
                workloads.append(read_workload(line))
        except KeyError as key:
            raise SystemExit(f"{path}:{number}: the key {key} is missing") from None
        except (AttributeError, TypeError):
            raise SystemExit(f"{path}:{number}: this is not a workload; docs/kit.md has an example") from None
        except ValueError as error:
            raise SystemExit(f"{path}:{number}: {error}") from None
    return workloads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", type=Path, nargs="?", help="workloads or measurement records, one a line")
    parser.add_argument("--family", default="my-transformers", help="the family of the new records")
    parser.add_argument("--gpu", help="this GPU's name in the catalog; needed with shapes")
    parser.add_argument("--seconds", type=float, default=3.0, help="time spent measuring each shape, and the host")
    options = parser.parse_args()
    if options.shapes and not options.gpu:
        parser.error("shapes need --gpu")
    if options.shapes and not options.shapes.exists():
        parser.error(f"{options.shapes} does not exist")
    workloads = read_workloads(options.shapes) if options.shapes else []

    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    if not options.shapes:
        print(json.dumps({"host_speed": host_speed(options.seconds)}))
    for number, workload in enumerate(workloads, 1):
        # A shared host's speed drifts, so each record has its own.
        setup = {"host_speed": host_speed(options.seconds)}
        measured = run(workload, options.seconds)
        name = f"{options.family}-{number:03}"
        record = new_record(name, options.family, options.gpu, {"workload": workload}, measured)
        record["source"] += f", Transformers {transformers.__version__}"
        print(json.dumps(record | {"setup": setup}), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
