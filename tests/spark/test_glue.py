"""The connector's parts, called as Spark calls them. These need no JVM."""

import pytest

import parka
from parka.spark._writers import BatchWriter
from spark import trips as t

DELETE = {t.OPERATION: "delete"}
EMPTY_PAYLOAD = {
    "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model.EmptyHoodieRecordPayload"
}


@pytest.mark.parametrize(
    ("options", "definition", "ts"),
    [
        (DELETE, t.DEFINITION, 0),
        (EMPTY_PAYLOAD, t.DEFINITION, 0),
        (DELETE, {**t.DEFINITION, "partition_by": "ts"}, 5),
        (DELETE, {**t.DEFINITION, "ordering": "id"}, 0),
    ],
)
def test_the_formats_delete_goes_by_key(path, options, definition, ts):
    parka.write(path, t.arrow(t.trips(range(2), ts=5)), **definition)
    writer = BatchWriter(path, options, t.SCHEMA, overwrite=False)
    writer.commit([writer.write(t.arrow(t.trips([0], ts)).to_batches())])
    t.check(path, t.trips([1], ts=5))
