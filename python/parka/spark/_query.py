"""A read's options, in Hudi's terms, as scans of the engine."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from parka import distributed
from parka._errors import InvalidArgumentError
from parka._scan import Scan
from parka._table import Table
from parka.spark import _change_rows, _options, _paths

_SECONDS_DIGITS = 14
_PAST_CLEAN = "hoodie.datasource.read.incr.fallback.fulltablescan.enable"

Range = tuple[str, str | None]


class Query:
    """It holds no open table, so Spark can pass it between processes."""

    def __init__(self, path: str, options: Mapping[str, str]) -> None:
        self._options = dict(options)
        table, self._folders = _paths.find_table(path, _options.for_engine(options))
        self._path = table.path
        self._type = self._choice(_options.QUERY_TYPE, "snapshot", "read_optimized", "incremental")
        self.is_cdc = self._choice(_options.CHANGE_FORMAT, "latest_state", "cdc") == "cdc"
        self.pushes_down = self._choice(_options.PUSHDOWN, "false", "true") == "true"

    def schema(self) -> pa.Schema:
        """As Spark is to show it."""
        if self.is_cdc:
            return _change_rows.SCHEMA
        return self._rows(self._table(), None, self._columns(), "false").schema

    def stored_schema(self, changes: Range | None) -> pa.Schema:
        """A range may end before a column was added."""
        return self._rows(self._table(), changes, None, "false").schema

    def range(self) -> Range | None:
        """That of a batch query, if it is incremental."""
        begin, end = (self._options.get(name) for name in (_options.BEGIN, _options.END))
        if self._type != "incremental":
            if self.is_cdc:
                raise InvalidArgumentError(f"change data needs {_options.QUERY_TYPE}=incremental")
            return None
        if not begin:
            raise InvalidArgumentError(f"an incremental query needs the option {_options.BEGIN}")
        self._refuse("an incremental query", _options.AS_OF)
        return _bound(begin), _bound(end) if end else None

    def stream_start(self) -> str:
        self._refuse("a stream", _options.AS_OF, _options.END)
        if self._type == "read_optimized":
            raise InvalidArgumentError("a stream cannot be read-optimized")
        start = self._options.get(_options.START_OFFSET) or self._options.get(_options.BEGIN)
        if start and start.lower() == "latest":
            return self.position_from("earliest")
        return _bound(start or "earliest")

    def position_from(self, start: str) -> str:
        """The table's latest position, or `start` if that is later."""
        table = self._table({_PAST_CLEAN: "true"})  # no row is read, so none can be missed
        return table.changes(start, filter="false").position

    def splits(
        self, columns: Sequence[str], changes: Range | None, filters: Sequence[str] = ()
    ) -> list[bytes]:
        """A saved scan of each file group that may hold rows."""
        return [
            distributed.save_scan(split.scan)
            for split in self._scan(columns, changes, filters).splits()
            if _paths.matches(split.partition, self._folders)
        ]

    def task_options(self) -> dict[str, str]:
        return _options.for_tasks(self._options)

    def _scan(self, wanted: Sequence[str], changes: Range | None, filters: Sequence[str]) -> Scan:
        table = self._table()
        tests = filter(None, [self._options.get(_options.FILTER), *filters])
        where = " AND ".join(f"({test})" for test in tests) or None
        if changes and self.is_cdc:
            return table.changes(*changes, cdc=True, columns=self._columns(), filter=where)
        stored = self.stored_schema(changes).names
        names = {name.lower() for name in wanted}
        columns = [name for name in stored if name.lower() in names]
        return self._rows(table, changes, columns or stored[:1], where)

    def _rows(
        self, table: Table, changes: Range | None, columns: list[str] | None, where: str | None
    ) -> Scan:
        meta = columns is None
        if changes:
            return table.changes(*changes, columns=columns, filter=where, meta=meta)
        as_of = self._options.get(_options.AS_OF)
        return table.scan(
            columns, where, as_of and _bound(as_of), self._type == "read_optimized", meta=meta
        )

    def _columns(self) -> list[str] | None:
        return _options.listed(self._options, _options.COLUMNS) or None

    def _table(self, extra: Mapping[str, str] | None = None) -> Table:
        return Table(self._path, {**_options.for_engine(self._options), **(extra or {})})

    def _choice(self, name: str, *choices: str) -> str:
        return _options.choice(self._options, name, *choices)

    def _refuse(self, query: str, *names: str) -> None:
        for name in names:
            if name in self._options:
                raise InvalidArgumentError(f"{query} cannot have the option {name}")


def _bound(time: str) -> str:
    """Hudi compares a bound with instants as text, so one of 14 digits is its second's start."""
    time = time.strip()
    return time + "000" if time.isdigit() and len(time) == _SECONDS_DIGITS else time
