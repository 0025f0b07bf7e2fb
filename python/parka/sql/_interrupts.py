"""Running a query so that Ctrl-C ends it at once.

DuckDB 2.0 looks for no signal while it makes a batch, and after one waits for its running tasks.
"""

import contextlib
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

import duckdb
import pyarrow as pa

_BATCH_ROWS = 65_536
_RETRY_SECONDS = 0.01


def batches_of(cursor: duckdb.DuckDBPyConnection, sql: str) -> Iterator[pa.RecordBatch]:
    """The main thread, to which Python gives signals, only waits for them."""
    with contextlib.closing(_batches(cursor, sql)) as batches, ThreadPoolExecutor(1) as worker:
        while True:
            main = threading.main_thread()
            if threading.current_thread() is not main or not main.is_alive():  # as in atexit
                batch = next(batches, None)
            else:
                pending = worker.submit(next, batches, None)
                try:
                    batch = pending.result()
                finally:
                    while not pending.done():  # A query that has yet to start forgets an interrupt.
                        cursor.interrupt()
                        wait([pending], _RETRY_SECONDS)
            if batch is None:
                return
            yield batch


def _batches(cursor: duckdb.DuckDBPyConnection, sql: str) -> Generator[pa.RecordBatch, None, None]:
    reader = cursor.sql(sql).to_arrow_reader(_BATCH_ROWS)
    try:
        while (batch := next(reader, None)) is not None:
            yield batch
    except GeneratorExit:  # Closing the reader would wait for the tasks that run ahead of it.
        with contextlib.suppress(duckdb.Error):  # The connection may be closed.
            cursor.interrupt()
        raise
