"""The keywords that describe a job and its nodes, which `init`, `calibrate` and `validate` share."""

from __future__ import annotations

import os

from rackcast import _core
from rackcast._inputs import Path, json_of, path_of, switch, whole, word

MOST_GPUS = 100_000_000
MOST_GPUS_PER_NODE = 1024


def amount(key: str, value: float | str | None) -> bytes:
    return word(key, value) if value is None or isinstance(value, str) else json_of(value, key).removesuffix(b".0")


def count(key: str, value: int | None, most: int) -> int | None:
    return None if value is None else whole(key, value, 1, most)


def described(
    model: Path | None,
    sequence_length: int | str | None,
    gpu: str | None,
    gpus_per_node: int | None,
    technology: str | None,
) -> _core.Starter:
    starter = _core.Starter()
    if model is not None:
        path = path_of("model", model, "give a catalog name or a path")
        starter.model = os.path.abspath(path) if os.path.exists(path) else path
    starter.sequence_length = amount("sequence_length", sequence_length)
    starter.gpu = word("gpu", gpu)
    starter.gpus_per_node = count("gpus_per_node", gpus_per_node, MOST_GPUS_PER_NODE)
    starter.technology = word("technology", technology)
    return starter


def set_size(
    starter: _core.Starter,
    nodes: int | None,
    gpus: int | None,
    global_batch: int | str | None,
    tokens: float | str | None,
    search: bool,
) -> None:
    starter.nodes = count("nodes", nodes, MOST_GPUS)
    starter.gpus = count("gpus", gpus, MOST_GPUS)
    starter.global_batch = amount("global_batch", global_batch)
    starter.tokens = amount("tokens", tokens)
    starter.search = switch("search", search)
