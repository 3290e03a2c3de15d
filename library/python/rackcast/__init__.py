"""Predicts how a job runs on a GPU cluster, and what it costs.

    >>> import rackcast
    >>> comparison = rackcast.compare("node-size")
    >>> comparison.verdict.fastest
    >>> comparison.to_pandas()

Each function answers as the command of its name does. A scenario is a dict, a path, an example's name, or its own
text. These keywords are the command line's flags:

set         Keys to override in every variant, by their dotted paths: {"cluster.nodes": 64}.
profile     Fitted parameters: what `calibrate` returned, a file from it, or that file's dict.
seed        Seeds hashed routing, scattered placement and failures.
variant     Takes that variant instead of the base scenario.
network     "rates" or "queues".
every_rank  Simulates every rank without folding: the slow reference.
threads     At most this many; one for each core unless told.
progress    A function of (done, total), or whether to show a bar. Unless told, terminals and notebooks get one.

Bad input raises ScenarioError.
"""

from rackcast._core import version as __version__
from rackcast._errors import ScenarioError
from rackcast._measuring import calibrate, inspect, validate
from rackcast._records import Record, Table
from rackcast._reference import catalog, example, examples, init
from rackcast._reports import Answer
from rackcast._studies import compare, design, export, merge, parts, plan, run, shard, sweep
from rackcast.answers import (
    Calibration,
    Catalog,
    Comparison,
    Design,
    Examples,
    Export,
    Inspection,
    Parts,
    Plans,
    Prediction,
    Shard,
    Sweep,
    Validation,
)

__all__ = [
    "Answer",
    "Calibration",
    "Catalog",
    "Comparison",
    "Design",
    "Examples",
    "Export",
    "Inspection",
    "Parts",
    "Plans",
    "Prediction",
    "Record",
    "ScenarioError",
    "Shard",
    "Sweep",
    "Table",
    "Validation",
    "__version__",
    "calibrate",
    "catalog",
    "compare",
    "design",
    "example",
    "examples",
    "export",
    "init",
    "inspect",
    "merge",
    "parts",
    "plan",
    "run",
    "shard",
    "sweep",
    "validate",
]
