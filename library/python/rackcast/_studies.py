"""The commands that answer a scenario. The package's own text explains the keywords that they share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Union

from rackcast._calls import Call
from rackcast._core import Question
from rackcast._inputs import Network, Path, Settings, Source, each_source, path_of, refuse, whole, word
from rackcast._progress import Progress
from rackcast.answers import Comparison, Design, Export, Parts, Plans, Prediction, Shard, Sweep

Merged = Union[Sweep, Design, Prediction, Comparison]
MERGED: dict[str, type[Merged]] = {"sweep": Sweep, "design": Design, "run": Prediction, "compare": Comparison}


def run(
    source: Source,
    *,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    network: Network | None = None,
    variant: str | None = None,
    progress: Progress = None,
) -> Prediction:
    """One scenario's time, memory and cost. Of a file with variants, its base scenario."""
    call = Call(set, profile, seed, threads, every_rank, network, variant, progress)
    return call.answer(Prediction, Question("run", call.scenarios(source)))


def compare(
    *sources: Source | Iterable[Source],
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    network: Network | None = None,
    progress: Progress = None,
) -> Comparison:
    """The variants of all the sources side by side, and a verdict with its reason."""
    call = Call(set, profile, seed, threads, every_rank, network, progress=progress)
    return call.answer(Comparison, Question("compare", call.scenarios(*each_source(sources))))


def plan(
    source: Source,
    *,
    top: int = 5,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    network: Network | None = None,
    variant: str | None = None,
    progress: Progress = None,
) -> Plans:
    """The `top` best parallel plans for the workload on that cluster."""
    call = Call(set, profile, seed, threads, every_rank, network, variant, progress)
    question = Question("plan", call.scenarios(source))
    question.top = whole("top", top, 1, 1000)
    return call.answer(Plans, question)


def sweep(
    source: Source,
    *,
    shard: str | None = None,
    progress_file: Path | None = None,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    network: Network | None = None,
    progress: Progress = None,
) -> Sweep:
    """Every combination of the scenario's variants and `sweep`.

    A `shard` of "I/N" runs every Nth point, from the Ith. An interrupted sweep keeps its finished points in
    `progress_file`, and the same call resumes from them.
    """
    call = Call(set, profile, seed, threads, every_rank, network, progress=progress)
    question = Question("sweep", call.scenarios(source))
    question.shard = word("shard", shard)
    if progress_file is not None:
        question.progress_file = path_of("progress_file", progress_file)
    return call.answer(Sweep, question)


def shard(
    command: Literal["design", "run", "compare"],
    *sources: Source | Iterable[Source],
    part: str,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    network: Network | None = None,
    variant: str | None = None,
    progress: Progress = None,
) -> Shard:
    """The `part` "I/N" of a design, or of the replay of a queue by `run` or `compare`, for `merge`."""
    if command not in ("design", "run", "compare"):
        refuse("command", str(command), "its work is not split this way", "use design, run or compare, or call sweep")
    if not part:
        refuse("part", "", "it does not name a shard", "write 2/8 for the second of eight")
    call = Call(set, profile, seed, threads, every_rank, network, variant, progress)
    question = Question(command, call.scenarios(*each_source(sources)))
    question.shard = word("part", part)
    return call.answer(Shard, question)


def merge(*shards: Source | Iterable[Source], progress: Progress = None) -> Merged:
    """The answer that shards make together. Each is what `sweep` or `shard` returned, a file of its JSON, or a folder."""
    call = Call(progress=progress)
    files = [
        call.hold("shard", part.json.encode()) if isinstance(part, (Sweep, Shard)) else call.file("shard", part)
        for part in each_source(shards)
    ]
    forms, source, later_progress = call.ask(Question("merge", [(file, None) for file in files]))
    return MERGED[source[0].merged_command()](forms, source, later_progress)


def design(
    source: Source,
    *,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    network: Network | None = None,
    progress: Progress = None,
) -> Design:
    """The best clusters within the scenario's `design` limits: a budget, a deadline or power."""
    call = Call(set, profile, seed, threads, every_rank, network, progress=progress)
    return call.answer(Design, Question("design", call.scenarios(source)))


def parts(
    source: Source,
    *,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    variant: str | None = None,
    progress: Progress = None,
) -> Parts:
    """The bill of materials. It needs only a `cluster`."""
    call = Call(set, profile, seed, threads, every_rank, variant=variant, progress=progress)
    return call.answer(Parts, Question("parts", call.scenarios(source)))


def export(
    source: Source,
    output: Path,
    *,
    set: Settings | None = None,
    profile: Source | None = None,
    seed: int | None = None,
    threads: int | None = None,
    every_rank: bool = False,
    variant: str | None = None,
    progress: Progress = None,
) -> Export:
    """Writes one training step as a Chakra trace: OUTPUT.RANK.et and OUTPUT.groups.json."""
    call = Call(set, profile, seed, threads, every_rank, variant=variant, progress=progress)
    question = Question("export", call.scenarios(source))
    question.output = path_of("output", output)
    return call.answer(Export, question)
