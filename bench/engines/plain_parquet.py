"""pyarrow on partitioned Parquet files: the floor for size and scan time. It cannot upsert."""

import pyarrow.dataset as ds

from engines.streaming import StreamingEngine, stream_of
from workload import PARTITION

# As in pyarrow's write_table. Left alone, write_dataset makes a row group of each small batch.
ROW_GROUP_ROWS = 1024 * 1024


class Contestant(StreamingEngine):
    def load(self, source):
        ds.write_dataset(
            stream_of(source),
            self.path,
            format="parquet",
            partitioning=[PARTITION],
            partitioning_flavor="hive",
            preserve_order=True,
            min_rows_per_group=ROW_GROUP_ROWS,
            max_rows_per_group=ROW_GROUP_ROWS,
        )

    def reader(self):
        return ds.dataset(self.path, partitioning="hive").scanner().to_reader()
