"""JSON's objects and lists, with keys as attributes."""

from __future__ import annotations

import copy
import difflib
import keyword
import reprlib
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload

if TYPE_CHECKING:
    import pandas

Row = TypeVar("Row")


def import_pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas, which is optional: pip install pandas") from error
    return pandas


def wrap(value: Any) -> Any:
    if isinstance(value, dict):
        return Record(value)
    if not isinstance(value, list):
        return value
    items = [wrap(item) for item in value]
    return Table(items) if all(isinstance(item, Record) for item in items) else items


def sketch(value: Any) -> str:
    if isinstance(value, dict):
        return "{...}" if value else "{}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return f"[{len(value)} row{'s' * (len(value) > 1)}]"
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else value[:57] + "...")
    return f"{value:.7g}" if isinstance(value, float) else reprlib.repr(value)


class Record(Mapping[str, Any]):
    """A JSON object that cannot change. Its keys are attributes too; `from` is spelt `from_`."""

    __module__ = "rackcast"

    def __init__(self, fields: dict[str, Any]) -> None:
        self._parsed = fields
        self._wrapped: dict[str, Any] = {}

    def _fields(self) -> dict[str, Any]:
        return self._parsed

    def __getitem__(self, key: str) -> Any:
        if key not in self._wrapped:
            self._wrapped[key] = wrap(self._fields()[key])
        return self._wrapped[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields())

    def __len__(self) -> int:
        return len(self._fields())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        key = name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name
        if key in self._fields():
            return self[key]
        nearest = difflib.get_close_matches(name, list(self), 1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"it has {', '.join(self) or 'none'}"
        raise AttributeError(f"this {type(self).__name__} has no key {name}; {hint}")

    def __dir__(self) -> list[str]:
        names = {key + "_" * keyword.iskeyword(key) for key in self if key.isidentifier()}
        return sorted(names.union(super().__dir__()))

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def __eq__(self, other: object) -> bool:
        return self._fields() == (other._fields() if isinstance(other, Record) else other)

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{key}={sketch(value)}' for key, value in self._fields().items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, (self._fields(),)

    def to_dict(self) -> dict[str, Any]:
        """A copy in plain dicts and lists."""
        return copy.deepcopy(self._fields())

    def to_pandas(self) -> Any:
        """A Series, with nested keys joined by dots."""
        return Table([self]).to_pandas().iloc[0].rename(None)


class Table(list[Row]):
    """A list of records. One that has a `name` can be found by it too."""

    __module__ = "rackcast"

    @overload
    def __getitem__(self, place: SupportsIndex | str) -> Row: ...
    @overload
    def __getitem__(self, place: slice) -> Table[Row]: ...
    def __getitem__(self, place: SupportsIndex | str | slice) -> Row | Table[Row]:
        if isinstance(place, slice):
            return Table(super().__getitem__(place))
        if not isinstance(place, str):
            return super().__getitem__(place)
        names = self._ipython_key_completions_()
        if place not in names:
            raise KeyError(f"no row is named {place}; the names are: {', '.join(filter(None, names)) or 'none'}")
        return super().__getitem__(names.index(place))

    def _ipython_key_completions_(self) -> list[str]:
        return [row.get("name", "") if isinstance(row, Record) else "" for row in self]

    def to_list(self) -> list[Any]:
        """A copy in plain dicts and lists."""
        return [row.to_dict() if isinstance(row, Record) else row for row in self]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each record, with nested keys joined by dots: `cost.usd_per_hour`."""
        return import_pandas().json_normalize(self.to_list())


class AlsoMethod:
    """`cost.items` is the JSON's key, while `cost.items()` and `dict(sweep)` need the mapping's method of that name."""

    method: Callable[[], Any]

    def __call__(self) -> Any:
        return self.method()


class TableAndMethod(Table[Any], AlsoMethod):
    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (list(self),)


class RecordAndMethod(Record, AlsoMethod):
    pass


def key_or_method(name: str) -> property:
    def get(record: Record) -> Any:
        method = getattr(Mapping, name).__get__(record)
        value = record._fields().get(name)
        if not isinstance(value, (list, dict)):
            return record._fields().get(name, method)
        both: Any = TableAndMethod(record[name]) if isinstance(value, list) else RecordAndMethod(value)
        both.method = method
        return both

    return property(get)


for shared_name in ("keys", "values", "items"):
    setattr(Record, shared_name, key_or_method(shared_name))
