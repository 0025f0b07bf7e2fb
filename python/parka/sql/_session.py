"""What lasts from one statement to the next."""

import importlib.resources
import os
import re
import tempfile
from dataclasses import dataclass
from typing import Any

import duckdb
from sqlglot import exp

from parka import _arguments as arguments
from parka._errors import InvalidArgumentError, IoError, TableNotFoundError, UnsupportedError
from parka._table import Table
from parka.sql._catalog import Catalog
from parka.sql._statement import Statement
from parka.sql._values import quote

TIME_ZONE = "spark.sql.session.timeZone"
INSERT_OPERATION = "hoodie.spark.sql.insert.into.operation"
OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"

SQL_PATHS = "parka.partition.sql.timestamps"

# Settings that SQL itself follows or checks, with the values that they can have.
INSERT_SETTINGS = {
    INSERT_OPERATION: ["upsert", "insert", "bulk_insert"],
    "hoodie.datasource.write.operation": [
        "upsert",
        "insert",
        "bulk_insert",
        "insert_overwrite",
        "insert_overwrite_table",
    ],
    "hoodie.sql.insert.mode": ["upsert", "non-strict"],
    "hoodie.sql.bulk.insert.enable": ["true", "false"],
    "hoodie.datasource.overwrite.mode": ["static", "dynamic"],
}
_OWN_SETTINGS = INSERT_SETTINGS | {
    OVERWRITE_MODE: ["static", "dynamic"],
    "hoodie.datasource.insert.dup.policy": ["none"],
    "spark.sql.storeAssignmentPolicy": ["ansi"],
    "hoodie.spark.sql.optimized.writes.enable": ["true", "false"],
    "spark.sql.ansi.enabled": ["false"],
    "spark.sql.caseSensitive": ["false"],
}
_SPARK_TUNING = re.compile(
    r"hoodie\.merge\.small\.file\.group\.candidates\.limit"
    r"|hive\.exec\.|spark\.(?!sql\.|hoodie\.)|spark\.sql\.(adaptive|autoBroadcast|broadcast|codegen"
    r"|execution|extensions|catalog|files\.m|shuffle|cbo)"
)
_HANDLES_MAX = 64


@dataclass(frozen=True)
class QueryView:
    statement: Statement
    query: exp.Expr
    names: list[str]
    earlier: "View | None"
    """What its name stood for when it was made."""


@dataclass(frozen=True)
class FileView:
    format: str
    path: str
    options: dict[str, str]


@dataclass(frozen=True)
class DataView:
    rows: Any


View = QueryView | FileView | DataView


class Session:
    def __init__(self, warehouse: str, options: dict[str, str]) -> None:
        self.catalog = Catalog(warehouse)
        self.views: dict[str, View] = {}
        self.settings: dict[str, str] = {}
        self._given = options
        self._handles: dict[str, Table] = {}
        self._is_closed = False
        self._spill = _spill_folder(options)
        self._database = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": self._spill.name,
            }
        )
        self._database.execute(
            importlib.resources.files("parka.sql").joinpath("macros.sql").read_text()
        )
        self._system_zone = self._database.sql("SELECT current_setting('TimeZone')").fetchall()[0][
            0
        ]
        self.reset()

    def close(self) -> None:
        self._is_closed = True
        self._database.close()
        self._spill.cleanup()

    @property
    def zone(self) -> str:
        zone = self.settings.get(TIME_ZONE, self._system_zone)
        return zone if zone == self._system_zone else _zone_name(zone)

    @property
    def options(self) -> dict[str, str]:
        """The settings that are for the engine."""
        return {name: value for name, value in self.settings.items() if not _is_for_sql(name)}

    def choice(self, name: str) -> str:
        return self.settings.get(name, "").lower()

    def set(self, name: str, value: str) -> None:
        if name == TIME_ZONE:
            value = self._system_zone if value == "LOCAL" else value
            try:
                self.cursor(value if value == self._system_zone else _zone_name(value)).close()
            except duckdb.Error:
                raise InvalidArgumentError(f"there is no time zone {value}") from None
        elif name in _OWN_SETTINGS and value.lower() not in _OWN_SETTINGS[name]:
            raise UnsupportedError(f"{name} can only be {' or '.join(_OWN_SETTINGS[name])}")
        elif not _is_for_sql(name):
            if name.startswith("spark.sql."):
                raise UnsupportedError(f"{name} could change results, and is not supported")
            self._check_option(name, value)
        self.settings[name] = value
        self._handles.clear()

    def reset(self, name: str | None = None) -> None:
        for gone in [name] if name else list(self.settings):
            self.settings.pop(gone, None)
        for given, value in self._given.items():
            if name in (None, given):
                self.set(given, value)
        self._handles.clear()

    def table(self, path: str) -> Table:
        """A handle that is kept, since it remembers the table's files."""
        if path not in self._handles:
            if len(self._handles) == _HANDLES_MAX:
                self._handles.clear()
            self._handles[path] = Table(path, {SQL_PATHS: "true"} | self.options)
        return self._handles[path]

    def forget_tables(self) -> None:
        self._handles.clear()

    def cursor(self, zone: str) -> duckdb.DuckDBPyConnection:
        if self._is_closed:
            raise InvalidArgumentError("the connection is closed; read a result before close()")
        cursor = self._database.cursor()
        script = f"SET TimeZone = {quote(zone)}"
        if threads := self.settings.get("parka.threads"):
            script += f"; SET threads = {int(threads)}"
        if memory := self.settings.get("parka.memory"):
            script += (
                "; SET memory_limit = "
                f"'{max(arguments.optional_size('parka.memory', memory) or 0, 64 << 20)}B'"
            )
        return cursor.execute(script)

    def _check_option(self, name: str, value: str) -> None:
        try:
            Table(self._spill.name, {name: value})
        except TableNotFoundError:  # which the engine says only of options that it accepts
            return


def _spill_folder(options: dict[str, str]) -> tempfile.TemporaryDirectory[str]:
    parent = options.get("parka.spill.dir") or os.getenv("TMPDIR") or "/var/tmp"
    try:
        return tempfile.TemporaryDirectory(prefix="parka-sql-", dir=parent)
    except OSError as error:
        raise IoError(
            f"cannot keep temporary files in {parent}: {error.strerror}. "
            "Name another folder in parka.spill.dir or TMPDIR"
        ) from None


def _is_for_sql(name: str) -> bool:
    return name == TIME_ZONE or name in _OWN_SETTINGS or bool(_SPARK_TUNING.match(name))


def _zone_name(zone: str) -> str:
    """DuckDB knows no offsets, and gives some short names other meanings than Java."""
    if offset := re.fullmatch(r"(?:UTC?|GMT)?([+-])(\d\d?)(?::?00)?", zone):
        return f"Etc/GMT{'-' if offset[1] == '+' else '+'}{int(offset[2])}"
    if zone in ("Z", "UT", "UTC", "GMT"):
        return "UTC"
    if "/" not in zone:
        raise UnsupportedError(f"give the time zone {zone} as a region, such as Asia/Kolkata")
    return zone
