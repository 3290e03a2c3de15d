# The main keys of each answer; any other is typed Any. One that does not apply to a workload is absent, so ask with
# `in` or `get`. A test holds each of these to the JSON.

from typing import Any, type_check_only

from rackcast._records import Record, Table
from rackcast._reports import Answer

@type_check_only
class Item(Record):
    item: str
    description: str
    category: str
    quantity: float
    unit_usd: float
    total_usd: float
    power_w: float
    basis: str

@type_check_only
class Cost(Record):
    kind: str
    usd_per_hour: float
    usd_per_gpu_hour: float
    usd_per_million_tokens: float
    run_usd: float
    lifetime_usd: float
    capital_usd: float
    network_usd: float
    rated_power_w: float
    break_even_utilization: float
    breakdown_usd_per_hour: Record
    by_year: Table[Record]
    items: Table[Item]  # type: ignore[assignment]

@type_check_only
class Memory(Record):
    peak_bytes: float
    capacity_bytes: float
    weights_bytes: float
    fits: bool

@type_check_only
class Tier(Record):
    tier: str
    mean_load: float
    peak_load: float

@type_check_only
class Percentiles(Record):
    mean: float
    p50: float
    p99: float

@type_check_only
class Result(Record):
    name: str
    kind: str
    gpus: int
    step_time_s: float
    step_time_interval_s: list[float]
    tokens_per_s: float
    mfu: float
    goodput: float
    run_time_s: float
    output_tokens_per_s: float
    requests_per_s: float
    ttft_s: Percentiles
    tpot_s: Percentiles
    wait_s: Percentiles
    utilization: float
    flops_per_s: float
    breakdown_s: Record
    plan: Record
    plan_description: str
    launchable: bool
    memory: Memory
    tiers: Table[Tier]
    reliability: Record
    cost: Cost
    warnings: list[str]
    scenario: Record

class Prediction(Answer, Result): ...

@type_check_only
class Ratios(Record):
    speed: float
    speed_interval: list[float]
    cost: float
    cost_interval: list[float]

@type_check_only
class ComparedResult(Result):
    against_first: Ratios

@type_check_only
class FactorValue(Ratios):
    value: str
    variants: list[str]

@type_check_only
class Factor(Record):
    key: str
    values: Table[FactorValue]  # type: ignore[assignment]

@type_check_only
class Verdict(Record):
    fastest: str
    cheapest: str
    recommended: str
    too_close_to_call: bool
    reason: str
    recommendation: str
    factors: Table[Factor]
    overturned_by: Table[Record]

class Comparison(Answer):
    verdict: Verdict
    results: Table[ComparedResult]
    decisions: Record

class Plans(Answer):
    name: str
    search: Record
    megatron_flags: list[str]
    results: Table[Result]

@type_check_only
class Point(Record):
    index: int
    variant: str
    settings: Record

@type_check_only
class SweptResult(Result):
    point: Point
    error: str

class Sweep(Answer):
    name: str
    sweep: Record
    results: Table[SweptResult]

class Shard(Answer):
    shard: str
    pieces: int
    done: int
    complete: bool

@type_check_only
class Bill(Record):
    capital_usd: float
    network_usd: float
    rated_power_w: float
    nics: int
    switches: Record
    racks: Record
    cables: Table[Record]
    items: Table[Item]  # type: ignore[assignment]
    warnings: list[str]

class Parts(Answer, Bill):
    name: str
    scenario: Record

class Design(Answer):
    name: str
    reason: str
    search: Record
    frontier: list[int]
    parts: Bill
    results: Table[Result]

class Export(Answer):
    chakra: str
    step_time_s: float
    written_bytes: float

class Inspection(Answer):
    kind: str
    warnings: list[str]

@type_check_only
class Errors(Record):
    figure: str
    count: int
    median_error: float
    p90_error: float
    bias: float

@type_check_only
class Parameter(Record):
    name: str
    unit: str
    meaning: str
    before: float
    after: float

class Calibration(Answer):
    parameters: Table[Parameter]
    before: Table[Errors]
    after: Table[Errors]
    warnings: list[str]
    prediction: Comparison
    def to_profile(self) -> dict[str, Any]: ...

@type_check_only
class Figure(Record):
    figure: str
    measured: float
    predicted: float
    error: float

@type_check_only
class MeasuredRun(Record):
    id: str
    family: str
    figures: Table[Figure]

class Validation(Answer):
    summary: Table[Errors]
    families: Table[Errors]
    records: Table[MeasuredRun]
    warnings: list[str]

@type_check_only
class Entry(Record):
    section: str
    name: str
    description: str
    source: str

class Catalog(Answer):
    entries: Table[Entry]

@type_check_only
class Example(Record):
    name: str
    command: str
    title: str

class Examples(Answer):
    examples: Table[Example]
