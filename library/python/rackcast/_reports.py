"""A command's whole answer: its JSON, and the reports that are made when someone asks for them."""

from __future__ import annotations

import contextlib
import html
import itertools
import json
import os
import textwrap
from typing import TYPE_CHECKING, Any

from rackcast import _core
from rackcast._errors import ScenarioError
from rackcast._inputs import Path, path_of, refuse
from rackcast._progress import Progress, Watcher
from rackcast._records import Record, Table
from rackcast._tasks import finish

if TYPE_CHECKING:
    import pandas

FORMS_BY_SUFFIX = {".html": "html", ".json": "json", ".csv": "csv", ".txt": "text"}
FRAME_STYLE = "width:100%;height:720px;border:1px solid #e1e6ed;border-radius:6px;resize:vertical"


class Answer(Record):
    """The keys of what the command prints with --json, and its other formats. `print` shows the report as text."""

    __module__ = "rackcast"

    def __init__(
        self,
        forms: dict[str, str],
        source: tuple[_core.Reply, _core.Context] | None = None,
        progress: Progress = None,
    ) -> None:
        super().__init__({})
        self._forms = forms
        self._source = source  # a pickle keeps only the forms
        self._progress = progress

    def _fields(self) -> dict[str, Any]:
        if not self._parsed:
            self._parsed = json.loads(self._forms["json"])
        return self._parsed

    def _form(self, form: str) -> str:
        if form not in self._forms:
            if self._source is None:
                raise ScenarioError("", "", f"this answer has no {form}, or lost it by being pickled")
            reply, context = self._source
            self._forms[form] = finish(reply.render(form, context), Watcher("report", self._progress))
        return self._forms[form]

    @property
    def json(self) -> str:
        """What --json prints."""
        return self._form("json")

    @property
    def html(self) -> str:
        """What --html writes. Its drawing of the schedule takes one more simulation."""
        return self._form("html")

    @property
    def csv(self) -> str:
        """What --csv prints."""
        return self._form("csv")

    @property
    def table(self) -> Table[Record]:
        """The rows of --csv, with numbers as numbers and None for an empty cell."""
        names, *rows = json.loads(self._form("table"))
        return Table(Record(dict(zip(names, itertools.chain(row, itertools.repeat(None))))) for row in rows)

    def to_pandas(self) -> pandas.DataFrame:
        """The main table. Each list of records has a `to_pandas` too, with all their keys."""
        return self.table.to_pandas()

    def save(self, path: Path) -> None:
        """Writes .html, .json, .csv or .txt, whole or not at all."""
        name = path_of("path", path)
        form = FORMS_BY_SUFFIX.get(os.path.splitext(os.fsdecode(name))[1].lower())
        if form is None:
            refuse("path", os.fspath(path), "its ending names no format", "end it in .html, .json, .csv or .txt")
        _core.write_atomically(name, self._form(form).encode())

    def save_timeline(self, path: Path) -> None:
        """Writes a Chrome trace of the result, or of the fastest or best of several, for ui.perfetto.dev."""
        _core.write_atomically(path_of("path", path), self._form("timeline").encode())

    def __str__(self) -> str:
        return self._form("text")

    def __repr__(self) -> str:
        lines = [f"<{type(self).__name__}: {self._form('headline')}".rstrip(": "), f" Keys: {', '.join(self)}>"]
        return "\n".join(textwrap.fill(line, 100, subsequent_indent=" ") for line in lines)

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart. No script can run in it.
        return f'<iframe title="Rackcast" sandbox="allow-same-origin" style="{FRAME_STYLE}" srcdoc="{html.escape(self.html)}"></iframe>'

    def __reduce__(self) -> tuple[Any, ...]:
        for form in ("headline", "text", "csv", "table"):
            with contextlib.suppress(ScenarioError):  # some answers have no table
                self._form(form)
        page = self._forms.get("html") or self._form("html-at-once")
        kept = {form: text for form, text in self._forms.items() if form != "html-at-once"}
        return type(self), ({**kept, "html": page},)
