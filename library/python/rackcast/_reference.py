"""What is built in, and scenarios to start from."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any

from rackcast import _core
from rackcast._calls import Call
from rackcast._described import described, set_size
from rackcast._inputs import Path, Settings, each_source, path_of, refuse, refuse_overwriting, switch, word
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


def init(
    *files: Path | Iterable[Path],
    model: Path | None = None,
    gpu: str | None = None,
    nodes: int | None = None,
    gpus: int | None = None,
    gpus_per_node: int | None = None,
    technology: str | None = None,
    sequence_length: int | str | None = None,
    global_batch: int | str | None = None,
    tokens: float | str | None = None,
    search: bool = False,
    set: Settings | None = None,
    output: Path | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """A scenario to start from, as a dict to change.

    `files` are those of --from: any mix of job, cluster and model files, logs and price sheets. The keywords win over
    them. `model` is a catalog name or a Hugging Face config.json. `output` also saves the scenario with its comments,
    as YAML if it is named so; a file that exists is replaced only with `force`.
    """
    starter = described(model, sequence_length, gpu, gpus_per_node, technology)
    set_size(starter, nodes, gpus, global_batch, tokens, search)
    starter.files = [os.path.abspath(path_of("files", file)) for file in each_source(files)]
    if output is not None:
        path = path_of("output", output)
        refuse_overwriting(path, each_source(files))
        if not switch("force", force) and os.path.lexists(path):
            refuse("output", os.fspath(output), "the file exists", "choose another name, or add force=True")
        # Without its folder, since the dict must name files as they are found from here.
        starter.output = os.path.basename(path)
    text = finish(starter.write(Call(set).context()), Watcher("rackcast", None)).encode()
    if output is not None:
        _core.write_atomically(path, text)
    return dict(json.loads(_core.without_comments(text)))
