"""Parka as a library, like its peers."""

import pyarrow as pa
import pyarrow.parquet as pq

import parka
from engines import HUDI_OPTIONS
from engines.streaming import StreamingEngine, stream_of
from workload import KEY, ORDERING, PARTITION


class Contestant(StreamingEngine):
    def load(self, source):
        self._create(source).bulk_insert(stream_of(source))

    def load_by_upsert(self, source):
        self._create(source).upsert(stream_of(source))

    def upsert(self, source):
        parka.Table(self.path).upsert(pq.read_table(source))

    def reader(self):
        return pa.RecordBatchReader.from_stream(parka.Table(self.path).scan())

    def _create(self, source):
        return parka.Table.create(
            self.path,
            pq.read_schema(source),
            key=KEY,
            ordering=ORDERING,
            partition_by=PARTITION,
            type=self.table_type,
            options=HUDI_OPTIONS,
        )
