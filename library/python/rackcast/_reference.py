"""What is built in, and scenarios to start from."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any

from rackcast import _core
from rackcast._calls import Call
from rackcast._inputs import Path, each_source, json_of, path_of, refuse, switch, whole, word
from rackcast._progress import Watcher
from rackcast._tasks import finish
from rackcast.answers import Catalog, Examples


def catalog(name: str | None = None) -> Catalog:
    """Built-in GPUs, nodes, networks and models, with sources. `name` is an entry or a section."""
    return Call().answer(Catalog, _core.Question("catalog", [(word("name", name), None)]))


def examples() -> Examples:
    """The built-in studies. Each name works wherever a scenario does."""
    return Call().answer(Examples, _core.Question("examples", []))


def example(name: str) -> dict[str, Any]:
    """A built-in study, as a dict to change."""
    return dict(json.loads(_core.without_comments(_core.example(word("name", name)))))


def amount(key: str, value: float | str | None) -> bytes:
    return word(key, value) if value is None or isinstance(value, str) else json_of(value, key).removesuffix(b".0")


def init(
    *files: Path | Iterable[Path],
    model: Path | None = None,
    gpu: str | None = None,
    gpus: int | None = None,
    gpus_per_node: int | None = None,
    technology: str | None = None,
    sequence_length: int | str | None = None,
    global_batch: int | str | None = None,
    tokens: float | str | None = None,
    output: Path | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """A scenario to start from, as a dict to change.

    `files` are those of --from: any mix of job, cluster and model files, logs and price sheets. The keywords win over
    them. `model` is a catalog name or a Hugging Face config.json. `output` also saves the scenario with its comments;
    a file that exists is replaced only with `force`.
    """
    starter = _core.Starter()
    starter.files = [os.path.abspath(path_of("files", file)) for file in each_source(files)]
    if model is not None:
        path = path_of("model", model, "give a catalog name or a path")
        starter.model = os.path.abspath(path) if os.path.exists(path) else path
    starter.gpu = word("gpu", gpu)
    starter.gpus = None if gpus is None else whole("gpus", gpus, 1, 100_000_000)
    starter.gpus_per_node = None if gpus_per_node is None else whole("gpus_per_node", gpus_per_node, 1, 1024)
    starter.technology = word("technology", technology)
    starter.sequence_length = amount("sequence_length", sequence_length)
    starter.global_batch = amount("global_batch", global_batch)
    starter.tokens = amount("tokens", tokens)
    text = finish(starter.write(Call().context()), Watcher("rackcast", None)).encode()
    if output is not None:
        if not switch("force", force) and os.path.lexists(path_of("output", output)):
            refuse("output", os.fspath(output), "the file exists", "choose another name, or add force=True")
        _core.write_atomically(path_of("output", output), text)
    return dict(json.loads(_core.without_comments(text)))
