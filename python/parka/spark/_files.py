"""Lets executors read a frame's Parquet files themselves, if the frame is nothing but those files.

Spark would turn their columns into rows and back, which costs more than the whole write. It still
lists and cuts the files. Wherever its reading could differ, or this one fails, the rows come from
Spark after all.
"""

import decimal
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.sql import DataFrame

from parka import distributed

_FORMAT = "org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat"
# Any other option of the source, or setting with one of these starts, may change its values.
_LISTING_OPTIONS = {
    "path",
    "paths",
    "basepath",
    "mergeschema",
    "pathglobfilter",
    "recursivefilelookup",
    "modifiedbefore",
    "modifiedafter",
}
_READ_SETTINGS = ("spark.sql.parquet.", "spark.sql.legacy.parquet.", "spark.sql.files.ignore")
_HARMLESS_SETTINGS = {
    f"spark.sql.parquet.{name}"
    for name in (
        "compression.codec",
        "output.committer.class",
        "outputTimestampType",
        "writeLegacyFormat",
        "mergeSchema",
        "filterPushdown",
        "enableVectorizedReader",
        "columnarReaderBatchSize",
    )
}
# Spark moves the old dates and times of a file with these marks, or from before 3.1, to another
# calendar.
_WRITER_VERSION = b"org.apache.spark.version"
_JULIAN_MARKS = {b"org.apache.spark.legacyDateTime", b"org.apache.spark.legacyINT96"}


@dataclass(frozen=True)
class Part:
    range: distributed.ParquetRange
    folders: dict[str, Any]
    """The values of the columns that its path gives."""


@dataclass(frozen=True)
class Files:
    columns: list[str]
    """For each of the frame's, its name in the files or their paths."""
    pieces: list[list[Part]]
    """One for each of the frame's partitions."""


class _Unsure(Exception):
    """Spark might give other rows."""


def behind(frame: DataFrame, table: str) -> Files | None:
    """Only local files, or those in the table's own bucket, which Parka's settings do reach."""
    settings = frame.sparkSession.conf.getAll.keys() - _HARMLESS_SETTINGS
    if any(name.startswith(_READ_SETTINGS) for name in settings):
        return None
    try:
        scan, columns = _plain_scan(frame._jdf.queryExecution().sparkPlan())
        # A global view is read with the settings of the session that made it.
        if not scan.relation().sparkSession().equals(frame.sparkSession._jsparkSession):
            return None
        folders = _items(scan.relation().partitionSchema())
        types = {field.name(): field.dataType() for field in folders}
        pieces = [
            [_part(file, types, table) for file in partition.files()]
            for partition in _items(scan.inputRDD().filePartitions())
        ]
    except (_Unsure, Py4JError):  # also from a release whose planner has other methods
        return None
    return Files(columns, pieces) if pieces and set(columns) - types.keys() else None


class Reading:
    """The rows of one piece, on an executor. They end early if `has_failed` is set."""

    def __init__(
        self, parts: list[Part], columns: list[str], schema: pa.Schema, options: Mapping[str, str]
    ) -> None:
        self._parts = parts
        self._columns = list(zip(columns, schema.types, strict=True))
        self._schema = schema
        self._options = options
        self.has_failed = False

    def rows(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for part in self._parts:
                yield from self._read(part)
        except Exception:  # if it is a real fault, Spark meets it too
            self.has_failed = True

    def _read(self, part: Part) -> Iterator[pa.RecordBatch]:
        stored = {name: kind for name, kind in self._columns if name not in part.folders}
        with distributed.read_parquet_range(part.range, list(stored), self._options) as batches:
            is_same = all(map(_same_values, batches.schema.types, stored.values()))
            if not is_same or _is_julian(batches.schema.metadata or {}):
                raise _Unsure
            for batch in batches:
                values = [
                    batch[name].cast(kind)
                    if name in stored
                    else pa.repeat(_scalar(part.folders[name], kind), len(batch))
                    for name, kind in self._columns
                ]
                yield pa.record_batch(values, schema=self._schema)


def _plain_scan(plan: Any) -> tuple[Any, list[str]]:
    """The scan of a plan that at most picks and renames columns, and their names in it."""
    picked = _items(plan.output())
    if _class_of(plan) == "ProjectExec":
        picked = [
            item.child() if _class_of(item) == "Alias" else item
            for item in _items(plan.projectList())
        ]
        plan = plan.child()
    if _class_of(plan) != "FileSourceScanExec" or not plan.subqueries().isEmpty():
        raise _Unsure
    if plan.bucketedScan():  # Spark may yet cut it by size, and another row would win a tie
        raise _Unsure
    relation = plan.relation()
    options = {name.lower() for name in _items(relation.options().keys())}
    if relation.fileFormat().getClass().getName() != _FORMAT or options - _LISTING_OPTIONS:
        raise _Unsure
    # Hidden columns, such as the file's name, are in the scan's output alone.
    own = {*plan.requiredSchema().fieldNames(), *relation.partitionSchema().fieldNames()}
    names = {column.exprId().id(): column.name() for column in _items(plan.output())}
    if not own.issuperset(names.values()) or any(
        _class_of(item) != "AttributeReference" for item in picked
    ):
        raise _Unsure
    return plan, [names[item.exprId().id()] for item in picked]


def _part(file: Any, folder_types: Mapping[str, Any], table: str) -> Part:
    path = file.toPath().toString()
    if _store_of(path) not in ("", _store_of(table)):
        raise _Unsure
    location = path if _store_of(path) else file.pathUri().getPath()
    values = file.partitionValues()
    folders = {
        name: _plain(values.get(i, kind)) for i, (name, kind) in enumerate(folder_types.items())
    }
    return Part(
        distributed.ParquetRange(location, file.fileSize(), file.start(), file.length()), folders
    )


def _store_of(path: str) -> str:
    """Empty for this machine's files."""
    store = re.match(r"(?!file:)[^/:]+:(//[^/]*)?", path)
    return store[0].replace("s3a:", "s3:") if store else ""


def _plain(value: Any) -> Any:
    """Strings and decimals come as objects of the JVM, and dates and times as numbers."""
    return value.toString() if hasattr(value, "toString") else value


def _scalar(value: Any, kind: pa.DataType) -> pa.Scalar:
    is_decimal = value is not None and pa.types.is_decimal(kind)
    return pa.scalar(decimal.Decimal(value) if is_decimal else value, kind)


def _same_values(stored: pa.DataType, wanted: pa.DataType) -> bool:
    """Whether a cast only changes the layout."""
    if pa.types.is_dictionary(stored):
        return _same_values(stored.value_type, wanted)
    if pa.types.is_struct(wanted):
        has_fields = pa.types.is_struct(stored) and stored.names == wanted.names
        return has_fields and all(
            _same_values(a.type, b.type) for a, b in zip(stored, wanted, strict=True)
        )
    if pa.types.is_map(wanted):
        return pa.types.is_map(stored) and all(
            map(
                _same_values,
                (stored.key_type, stored.item_type),
                (wanted.key_type, wanted.item_type),
            )
        )
    if pa.types.is_list(wanted):
        is_list = pa.types.is_list(stored) or pa.types.is_large_list(stored)
        return is_list and _same_values(stored.value_type, wanted.value_type)
    if pa.types.is_timestamp(wanted):
        is_time = pa.types.is_timestamp(stored) and stored.unit in ("ms", "us")
        return is_time and (stored.tz is None) == (wanted.tz is None)
    large = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}
    return bool(large.get(stored, stored) == wanted)


def _is_julian(footer: Mapping[bytes, bytes]) -> bool:
    # Spark, too, compares the versions as text.
    return footer.get(_WRITER_VERSION, b"4") < b"3.1.0" or not _JULIAN_MARKS.isdisjoint(footer)


def _class_of(node: Any) -> str:
    return str(node.getClass().getSimpleName())


def _items(collection: Any) -> list[Any]:
    """Of one of Scala's."""
    items = collection.toVector()
    return [items.apply(i) for i in range(items.length())]
