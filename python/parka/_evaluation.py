"""The input of `Table.transact`, which the engine may ask for several times."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa

from parka import _data, _native
from parka._errors import Error


@contextmanager
def evaluated(
    evaluate: Callable[[], _data.Data], table_schema: _data.SchemaGetter
) -> Iterator[Callable[[], _native.Source]]:
    """Yields a function that gives a new source each time, for the length of one native call.

    What a stream raises comes out as it is, where a plain write would report it as bad input.
    """
    failures: list[BaseException] = []

    def watched(items: Iterable[Any]) -> Iterator[Any]:
        try:
            yield from items
        except Exception as failure:
            failures.append(failure)
            raise

    def source() -> _native.Source:
        latest.close()
        data: object = evaluate()
        if isinstance(data, pa.RecordBatchReader):
            data = pa.RecordBatchReader.from_batches(data.schema, watched(data))
        elif isinstance(data, Iterator) and not hasattr(data, "__arrow_c_stream__"):
            data = watched(data)
        return latest.enter_context(_data.opened(data, table_schema))

    try:
        with ExitStack() as latest:
            yield source
    except Error:
        if not failures:
            raise
    if failures:
        raise failures[0]
