"""The result of a query."""

import abc
import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from parka import _native
from parka._errors import InvalidArgumentError, UnsupportedError
from parka._results import ScanStats, from_native

if TYPE_CHECKING:
    import pandas
    import polars


class _ExportedBatch:
    """Offers one batch through the Arrow PyCapsule interface."""

    def __init__(self, schema: pa.Schema, array: object) -> None:
        self._schema = schema
        self._array = array

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._schema.__arrow_c_schema__(), self._array


class Rows(abc.ABC):
    """The forms that a result can be read in."""

    _schema: pa.Schema

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    @abc.abstractmethod
    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Streams the rows. Dropping the iterator stops the work."""

    def to_reader(self) -> pa.RecordBatchReader:
        """Streams the rows as a pyarrow reader."""
        return pa.RecordBatchReader.from_batches(self._schema, self.to_batches())

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_batches(list(self.to_batches()), self._schema)

    def to_pandas(self, **options: Any) -> "pandas.DataFrame":
        """`options` go to `pyarrow.Table.to_pandas`. Integers with nulls stay integers."""
        library = require("pandas", "to_pandas")
        rows = self.to_arrow()
        try:
            if options.keys() & {"types_mapper", "integer_object_nulls"}:
                return rows.to_pandas(**options)
            # pyarrow would make floats of them, which rounds the large ones.
            nullable = {pa.int32(): library.Int32Dtype(), pa.int64(): library.Int64Dtype()}
            exact = {}
            for i, field in enumerate(rows.schema):
                if field.type in nullable and rows[i].null_count > 0:
                    exact[i] = nullable[field.type].__from_arrow__(rows[i])
                    rows = rows.set_column(i, field, rows[i].fill_null(0))
            frame = rows.to_pandas(integer_object_nulls=True, **options)
            for i, values in exact.items():
                frame.isetitem(i, values)
            return frame
        except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
            raise InvalidArgumentError(f"cannot convert the rows to pandas: {error}") from error

    def to_polars(self) -> "polars.DataFrame":
        return require("polars", "to_polars").from_arrow(self.to_arrow(), rechunk=False)


class Scan(Rows):
    """A planned query over one snapshot.

    No rows are read until they are asked for. Every read starts from the beginning and gives the
    same rows, whatever has been committed since.
    """

    def __init__(self, native: _native.Scan, schema: pa.Schema | None = None) -> None:
        self._native = native
        self._schema = pa.schema(native) if schema is None else schema

    @property
    def position(self) -> str:
        """The `since` that makes `Table.changes` continue after this scan."""
        return self._native.position()

    @property
    def stats(self) -> ScanStats:
        """What the latest read has touched so far; all zero before the first."""
        return from_native(ScanStats, self._native.stats())

    def splits(self) -> "list[Split]":
        """The file groups that are left to read after skipping, each as a scan of its own.

        Their rows together are this scan's, except that a limit applies to each.
        """
        return [
            Split(split.partition, split.file_id, split.bucket, Scan(split.scan(), self._schema))
            for split in self._native.splits()
        ]

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Streams the rows. Dropping the iterator stops the work."""
        reader = self._native.read()
        while (array := reader.next()) is not None:
            yield pa.record_batch(_ExportedBatch(self._schema, array))

    def __arrow_c_schema__(self) -> object:
        return self._native.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The interface lets a producer keep its own schema, and leave any cast to the consumer.
        return self._native.stream()

    def __repr__(self) -> str:
        return f"<parka.Scan of {', '.join(self._schema.names)}>"


@dataclass(frozen=True)
class Split:
    """One file group of a scan, which can be read by itself."""

    partition: str
    file_id: str
    bucket: int | None
    """None unless the table is bucketed. Within a partition, rows with equal bucket fields share a
    bucket. With fixed buckets that holds across partitions, and across tables with as many."""
    scan: Scan


def require(package: str, method: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise UnsupportedError(f"{method}() needs {package}: pip install {package}") from error
