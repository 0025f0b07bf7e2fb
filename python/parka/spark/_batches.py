"""Hands a frame's rows to Python in Arrow batches of bounded size.

Spark bounds a batch by measuring all of it again after each row, which takes longer than reading
and converting the rows. So where a row's size is cheap to compute, batches are cut by their count
of rows alone, and a large row is followed by as many empty ones as it takes the room of.
"""

import contextlib
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import SparkContext
from pyspark.sql import Column, DataFrame, SparkSession, functions, types

_MAX_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
_MAX_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
_UNMEASURED = str(2**31 - 1)
_ROWS = 10_000
# For the fixed-width parts of a batch, and again for its strings: together, Spark's default.
_BYTES = 32 << 20
_WIDEST_VALUE = 16
_FILLER = "filler"
_SCALARS = (types.AtomicType, types.NullType)

Batches = Iterator[pa.RecordBatch]


def consume(frame: DataFrame, task: Callable[[Batches], bytes]) -> list[bytes]:
    """What `task` makes of each partition. Columns keep their order, but not their names."""
    # mapInArrow looks columns up by name, and takes a dot for a step into a struct.
    rows = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
    leaves = [leaf for f in rows.schema for leaf in _leaves(functions.col(f.name), f.dataType)]
    session = frame.sparkSession
    settings = {}
    if count := _rows_in_a_batch(session, [kind for _, kind in leaves]):
        settings = {_MAX_ROWS: str(count), _MAX_BYTES: _UNMEASURED}
        rows = _with_fillers(rows, leaves, _BYTES // count)

    def run(batches: Batches) -> Batches:
        result = task(map(_without_fillers, batches))
        # A task that refuses a row stops reading, and Spark would wait to hand over the rest.
        for _ in batches:
            pass
        yield pa.record_batch({"result": [result]})

    with _for_this_thread(session.sparkContext, settings):
        return [row.result for row in rows.mapInArrow(run, "result binary").collect()]


def _leaves(column: Column, kind: types.DataType) -> Iterator[tuple[Column, types.DataType]]:
    # Spark cannot single out a field whose name differs from another's only in case.
    if isinstance(kind, types.StructType) and len({f.name.lower() for f in kind}) == len(kind):
        for field in kind:
            yield from _leaves(column.getField(field.name), field.dataType)
    else:
        yield column, kind


def _rows_in_a_batch(session: SparkSession, leaves: list[types.DataType]) -> int:
    """0 where the measuring is left to Spark. The session's own settings stand."""
    is_flat = leaves and all(isinstance(kind, _SCALARS) for kind in leaves)
    if not is_flat or session.conf.get(_MAX_BYTES, None):
        return 0
    fitting = _BYTES // (_WIDEST_VALUE * len(leaves))
    count = int(session.conf.get(_MAX_ROWS, None) or min(_ROWS, fitting))
    return count if 0 < count <= fitting else 0


def _with_fillers(
    rows: DataFrame, leaves: list[tuple[Column, types.DataType]], row_bytes: int
) -> DataFrame:
    varying = types.StringType, types.CharType, types.VarcharType, types.BinaryType
    sizes = [
        functions.coalesce(functions.octet_length(column), functions.lit(0)).cast("long")
        for column, kind in leaves
        if isinstance(kind, varying)
    ]
    if not sizes:
        return rows
    places = functions.sequence(functions.lit(0), functions.floor(_sum(sizes) / row_bytes))
    is_filler = functions.col("place") > 0
    return rows.withColumn("place", functions.explode(places)).select(
        *(functions.when(~is_filler, functions.col(name)).alias(name) for name in rows.columns),
        is_filler.alias(_FILLER),
    )


def _sum(terms: list[Column]) -> Column:
    """A balanced tree, as Spark's planner recurses through it."""
    half = len(terms) // 2
    return _sum(terms[:half]) + _sum(terms[half:]) if half else terms[0]


def _without_fillers(batch: pa.RecordBatch) -> pa.RecordBatch:
    if _FILLER not in batch.schema.names:
        return batch
    is_filler = batch[_FILLER]
    rows = batch.drop_columns(_FILLER)
    return rows.filter(pc.invert(is_filler)) if is_filler.true_count else rows


@contextlib.contextmanager
def _for_this_thread(context: SparkContext, settings: dict[str, str]) -> Iterator[None]:
    """Tasks read SQL settings from their job's properties, so no other query is affected."""
    before = {name: context.getLocalProperty(name) for name in settings}
    try:
        for name, value in settings.items():
            context.setLocalProperty(name, value)
        yield
    finally:
        for name, value in before.items():
            context.setLocalProperty(name, value)
