"""What each command returns. The stub beside this file gives the types of their keys."""

import json
from typing import Any

from rackcast._records import Record, Table
from rackcast._reports import Answer


class Prediction(Answer):
    """From `run`: time, memory and cost. The kind of workload decides the other keys."""


class Comparison(Answer):
    """From `compare`: the `verdict`, and the variants' `results`."""


class Plans(Answer):
    """From `plan`: `results`, best first."""


class Sweep(Answer):
    """From `sweep` and `merge`: `results`, each with its `point`."""


class Design(Answer):
    """From `design`: `results`, best first, and the winner's `parts`."""


class Shard(Answer):
    """From `shard`: a share of the work, which has no report until `merge` joins it with the rest."""


class Parts(Answer):
    """From `parts`: the bill's `items`. Its CSV is a price sheet, to fill in with quotes."""

    @property
    def table(self) -> Table[Record]:
        return Table(self["items"])


class Export(Answer):
    """From `export`: a summary of the trace that was written."""


class Inspection(Answer):
    """From `inspect`: the file's `kind` decides the other keys."""


class Calibration(Answer):
    """From `calibrate`: the `parameters`, and the errors `before` and `after`. It can be passed as `profile=`."""

    def to_profile(self) -> Any:
        """The profile's file, as a dict."""
        return json.loads(self._form("profile"))


class Validation(Answer):
    """From `validate`: the errors in `summary`, by `families`, and of all `records`."""


class Catalog(Answer):
    """From `catalog`: `entries`."""


class Examples(Answer):
    """From `examples`: `examples`, each with the `command` that answers it."""
