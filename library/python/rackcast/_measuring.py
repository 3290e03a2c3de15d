"""The commands that read logs and measurements."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import Literal

from rackcast import _core
from rackcast._calls import Call
from rackcast._described import described, set_size
from rackcast._errors import ScenarioError
from rackcast._inputs import (
    Network,
    Path,
    Settings,
    Source,
    each_source,
    json_of,
    path_of,
    refuse_overwriting,
    switch,
    word,
    words,
)
from rackcast._progress import Progress
from rackcast.answers import Calibration, Inspection, Validation


def inspect(source: Source, *, progress: Progress = None) -> Inspection:
    """What Rackcast understands of a log, job file, topology, model config or trace."""
    call = Call(progress=progress)
    path = call.file("source", source)
    if isinstance(source, str) and path not in call.given and not os.path.lexists(path):
        with contextlib.suppress(ScenarioError):  # it is no example either, so the missing file is reported
            path = call.hold(source, _core.example(path))
    return call.answer(Inspection, _core.Question("inspect", [(path, None)]))


def question_of_evidence(
    command: str,
    call: Call,
    measurements: Iterable[object],
    scenario: Source | None,
    family: object,
    without_family: object,
    from_priors: bool,
    starter: _core.Starter,
) -> _core.Question:
    sources = each_source(measurements)
    if measurements and not sources:
        raise ScenarioError("measurements", "[]", "the list is empty", "give records or files")
    records = [source for source in sources if isinstance(source, Mapping) and "measured" in source]
    paths = [call.hold("records", b"\n".join(map(json_of, records)), ".jsonl")] if records else []
    paths += [
        call.file("measurements", source)
        for source in sources
        if not (isinstance(source, Mapping) and "measured" in source)
    ]
    question = _core.Question(command, [])
    question.choose_evidence(
        paths,
        b"" if scenario is None else call.file("scenario", scenario),
        words("family", family),
        words("without_family", without_family),
        switch("from_priors", from_priors),
        starter,
    )
    return question


def calibrate(
    *measurements: Source | Iterable[Source],
    output: Path | None = None,
    scenario: Source | None = None,
    model: Path | None = None,
    sequence_length: int | str | None = None,
    gpu: str | None = None,
    gpus_per_node: int | None = None,
    technology: str | None = None,
    nodes: int | None = None,
    gpus: int | None = None,
    global_batch: int | str | None = None,
    tokens: float | str | None = None,
    search: bool = False,
    family: str | Iterable[str] | None = None,
    without_family: str | Iterable[str] | None = None,
    from_priors: bool = False,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    progress: Progress = None,
) -> Calibration:
    """A profile fitted to measurements: records as dicts, or files of records, logs, traces or the kit's output.

    A job's and a cluster's own files, or `scenario`, say what ran and where, for logs that cannot tell. With `nodes` or
    `gpus`, the answer's `prediction` has that job at that size. Pass the answer to other calls as `profile=`. The
    profile is saved only if `output` names a file.
    """
    call = Call(set, profile, seed, threads, every_rank, progress=progress)
    starter = described(model, sequence_length, gpu, gpus_per_node, technology)
    set_size(starter, nodes, gpus, global_batch, tokens, search)
    question = question_of_evidence(
        "calibrate", call, measurements, scenario, family, without_family, from_priors, starter
    )
    path = call.hold("fitted", b"") if output is None else path_of("output", output)
    refuse_overwriting(path, [*each_source(measurements), scenario])
    question.output = path
    return call.answer(Calibration, question, profile=path)


def validate(
    *measurements: Source | Iterable[Source],
    cross_validate: Literal["records", "families", "sizes"] | None = None,
    scenario: Source | None = None,
    model: Path | None = None,
    sequence_length: int | str | None = None,
    gpu: str | None = None,
    gpus_per_node: int | None = None,
    technology: str | None = None,
    family: str | Iterable[str] | None = None,
    without_family: str | Iterable[str] | None = None,
    from_priors: bool = False,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    network: Network | None = None,
    progress: Progress = None,
) -> Validation:
    """Predicted against measured, for what `calibrate` takes. Without any, it takes the built-in measurements."""
    call = Call(set, profile, seed, threads, every_rank, network, progress=progress)
    starter = described(model, sequence_length, gpu, gpus_per_node, technology)
    question = question_of_evidence(
        "validate", call, measurements, scenario, family, without_family, from_priors, starter
    )
    question.cross_validate = word("cross_validate", cross_validate)
    return call.answer(Validation, question)
