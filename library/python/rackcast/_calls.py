"""One call of a command: its inputs and shared flags on the way in, and its answer on the way out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeVar

from rackcast import _core
from rackcast._errors import ScenarioError
from rackcast._inputs import Settings, Source, path_of, settings_of, switch, text_of, whole, word
from rackcast._progress import Progress, Watcher
from rackcast._reports import Answer
from rackcast._tasks import finish
from rackcast.answers import Calibration

Kind = TypeVar("Kind", bound=Answer)

SOURCES = "give a dict, a path or an example's name"


class Call:
    def __init__(
        self,
        sets: Settings | None = None,
        profile: Source | None = None,
        seed: int | None = None,
        threads: int | None = None,
        every_rank: bool = False,
        network: str | None = None,
        variant: str | None = None,
        progress: Progress = None,
    ) -> None:
        self.given: dict[bytes, bytes] = {}  # files that exist only in memory
        self.dicts: dict[str, str] = {}  # what an error calls each dict, by the name of its file
        self.progress = progress
        if isinstance(profile, Calibration):
            profile = profile.to_profile()
        self.flags = (
            settings_of(sets),
            b"" if profile is None else self.file("profile", profile),
            None if seed is None else whole("seed", seed, 0, 2**53),
            word("variant", variant),
            0 if threads is None else whole("threads", threads, 0, 4096),
            switch("every_rank", every_rank),
            word("network", network),
        )

    def hold(self, role: str, content: bytes, suffix: str = ".json") -> bytes:
        """The name of a new file in memory."""
        name, number = f"<{role}>{suffix}", 1
        while name.encode() in self.given:
            number += 1
            name = f"<{role} {number}>{suffix}"
        self.given[name.encode()] = content
        return name.encode()

    def file(self, role: str, source: object) -> bytes:
        text = text_of(source)
        if text is None:
            return path_of(role, source, "give a dict or a path")
        name = self.hold(role, text)
        if isinstance(source, Mapping):
            self.dicts[name.decode()] = role
        return name

    def scenarios(self, *sources: object) -> list[tuple[bytes, bytes | None]]:
        inputs: list[tuple[bytes, bytes | None]] = []
        for number, source in enumerate(sources, 1):
            name = f"scenario {number}" if len(sources) > 1 else "scenario"
            text = text_of(source)
            inputs.append((path_of("source", source, SOURCES) if text is None else f"{name}.json".encode(), text))
            if isinstance(source, Mapping):
                self.dicts[f"{name}.json"] = name if len(sources) > 1 else ""
        return inputs

    def context(self) -> _core.Context:
        return _core.Context(self.given, *self.flags)

    def answer(self, kind: type[Kind], question: _core.Question, **kept_files: bytes) -> Kind:
        """`kept_files` are those that the command writes, and that the answer holds as further forms."""
        return kind(*self.ask(question, **kept_files))

    def ask(
        self, question: _core.Question, **kept_files: bytes
    ) -> tuple[dict[str, str], tuple[_core.Reply, _core.Context], Progress]:
        """What any kind of answer is made from."""
        reply, context, watcher = _core.Reply(), self.context(), Watcher("rackcast", self.progress)
        try:
            forms = {"json": finish(reply.fill(question, context), watcher)}
        except ScenarioError as error:
            # A line and a column mean nothing to someone who wrote a dict.
            file = self.dicts.get(re.split("[:,]", error.file)[0], error.file)
            raise ScenarioError(error.key, error.value, error.problem, error.remedy, file) from None
        for form, path in kept_files.items():
            forms[form] = context.read(path).decode()
        return forms, (reply, context), None if self.progress in (None, True) else False
