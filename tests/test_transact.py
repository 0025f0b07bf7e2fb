"""Writes that depend on what they have read."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pytest

import parka
from support.checked_table import NO_SERVICES
from support.model import Counts

NON_BLOCKING = {"hoodie.write.concurrency.mode": "NON_BLOCKING_CONCURRENCY_CONTROL"}
KINDS = {
    "cow": {"type": "cow"},
    "mor": {"type": "mor"},
    "mor_6": {"type": "mor", "table_version": 6},
    "non_blocking": {"type": "mor", "buckets": 2, "options": NON_BLOCKING},
}


def rows(ids, n=0, part="a"):
    ids = list(ids)
    return pa.table({"id": ids, "n": [n] * len(ids), "part": [part] * len(ids)})


def create(path, **spec):
    data = pa.concat_tables([rows([1, 2]), rows([3], part="b")])
    parka.write(path, data, key="id", partition_by="part", **spec)
    return parka.Table(path)


def stored(table):
    return {row["id"]: row["n"] for row in table.scan().to_arrow().to_pylist()}


@pytest.fixture(params=KINDS)
def table(request, tmp_path):
    return create(tmp_path, **KINDS[request.param])


class Counted:
    """An `evaluate` that gives `read()`, after which `rival` runs the first few times."""

    def __init__(self, read, rival, times=1, lazily=False):
        self.read, self.rival, self.times, self.lazily = read, rival, times, lazily
        self.calls = 0

    def __call__(self):
        self.calls += 1
        data = self.read()

        def batches():
            yield from data.to_batches()
            if self.calls <= self.times:
                self.rival()

        if self.lazily:
            return pa.RecordBatchReader.from_batches(data.schema, batches())
        return pa.Table.from_batches(list(batches()), data.schema)


@pytest.mark.parametrize("op", ["upsert", "update"])
def test_racing_increments_are_all_counted(table, op):
    def increment(_):
        return table.transact(lambda: rows([1], stored(table)[1] + 1), op).updated

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(increment, range(24))) == [1] * 24
    assert stored(table)[1] == 24


@pytest.mark.parametrize("lazily", [False, True])
@pytest.mark.parametrize("op", ["upsert", "insert"])
def test_a_change_to_rows_that_were_only_read_is_noticed(table, op, lazily):
    evaluate = Counted(
        lambda: rows([9], stored(table)[3]), lambda: table.upsert(rows([3], 7, "b")), lazily=lazily
    )
    assert table.transact(evaluate, op).inserted == 1
    assert (evaluate.calls, stored(table)[9]) == (2, 7)


def test_two_that_read_what_the_other_writes_run_in_some_order(tmp_path):
    table = create(tmp_path)
    table.upsert(rows(range(100, 20_000)))

    def copy(pair):
        source, target = pair

        def evaluate():
            [n] = table.get(source, columns="n").to_arrow()[0].to_pylist()
            return rows([target], n + 1, "a" if target == 1 else "b")

        table.transact(evaluate)

    # The two write different file groups, so only what each has read sets them in an order.
    for _ in range(5):
        before = stored(table)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(copy, [(1, 3), (3, 1)]))
        after = stored(table)
        assert (after[1], after[3]) in [
            (before[1] + 2, before[1] + 1),
            (before[3] + 1, before[3] + 2),
        ]


@pytest.mark.parametrize("lazily", [False, True])
def test_a_result_that_changes_nothing_is_checked_too(table, lazily):
    evaluate = Counted(
        lambda: table.scan(filter="n = 7").to_arrow(),
        lambda: table.upsert(rows([2], 7)),
        lazily=lazily,
    )
    assert table.transact(evaluate, "delete").deleted == 1
    assert stored(table) == {1: 0, 3: 0}


def test_a_commit_that_is_rolled_back_meanwhile_is_noticed(tmp_path):
    table = create(tmp_path)
    seen = []

    def evaluate():
        passing = None if seen else table.upsert(rows([3], 7, "b"))
        seen.append(stored(table)[3])
        if passing:
            table.rollback(passing)
        return rows([9], seen[-1])

    table.transact(evaluate)
    assert (seen, stored(table)[9]) == ([7, 0], 0)


def test_a_new_column_is_noticed(table):
    def read():
        found = table.scan(filter="id = 1").to_arrow()
        return found.set_column(1, "n", pa.array([5]))

    evaluate = Counted(read, lambda: table.upsert(rows([1]).append_column("more", [["x"]])))
    table.transact(evaluate)
    assert table.get(1).to_arrow().to_pylist() == [{"id": 1, "n": 5, "part": "a", "more": "x"}]


@pytest.mark.parametrize("service", ["compact", "cluster"])
def test_a_table_service_is_no_reason_to_evaluate_again(tmp_path, service):
    table = create(tmp_path, type="mor", options=NO_SERVICES)
    table.upsert(rows([1], 1))
    table.bulk_insert(rows([4]))

    def rival():
        assert getattr(table, service)().state == "done"

    evaluate = Counted(lambda: rows([1], stored(table)[1] + 1), rival)
    table.transact(evaluate)
    assert (evaluate.calls, stored(table)[1]) == (1, 2)


def test_after_three_lost_tries_it_keeps_the_lock(table):
    impatient = parka.Table(table.path, {"hoodie.write.lock.wait_time_ms": 20})
    outcomes = []

    def rival():
        try:
            outcomes.append(impatient.upsert(rows([2], len(outcomes))).updated)
        except parka.ConflictError:
            outcomes.append("locked out")

    table.transact(Counted(lambda: rows([1], 5), rival, times=100))
    assert (outcomes, stored(table)[1]) == ([1, 1, 1, "locked out"], 5)


def test_duckdb_reads_the_table_while_it_is_written(table):
    table.upsert(rows(range(10, 5000), 1))
    connection = duckdb.connect()

    def evaluate():
        connection.register("t", table.scan().to_reader())
        return connection.sql("select id, part, n + 1 as n from t")

    assert table.transact(evaluate, "update").updated == 4993
    assert sum(stored(table).values()) == 3 + 2 * 4990


class OwnError(Exception):
    pass


@pytest.mark.parametrize(
    "error", [OwnError("x"), parka.CorruptError("x"), KeyboardInterrupt()], ids=repr
)
@pytest.mark.parametrize("place", ["evaluate", "partitions", "reader", "generator"])
def test_an_exception_comes_out_unchanged(tmp_path, place, error):
    table = create(tmp_path)
    before, calls = table.timeline(), []

    def fail():
        calls.append(1)
        raise error

    def batches():
        yield from rows([1], 5).to_batches()
        fail()

    evaluate = {
        "evaluate": fail,
        "partitions": lambda: rows([1], 5),
        "reader": lambda: pa.RecordBatchReader.from_batches(rows([1]).schema, batches()),
        "generator": batches,
    }[place]
    with pytest.raises(type(error)) as raised:
        table.transact(
            evaluate, "overwrite_partitions", partitions=fail if place == "partitions" else None
        )
    assert raised.value is error and calls == [1]
    assert table.timeline() == before
    assert table.upsert(rows([1], 6)).updated == 1


def test_named_partitions_are_replaced_without_rows(table):
    named = ["b", "nowhere", "../x"]
    commit = table.transact(lambda: rows([7], part="c"), "overwrite_partitions", partitions=named)
    assert (Counts.of(commit), stored(table)) == (Counts(1, deleted=1), {1: 0, 2: 0, 7: 0})
    assert table.transact(list, "overwrite_partitions", partitions=named).instant is None
    assert table.transact(list, "overwrite_partitions", partitions=lambda: "a").deleted == 2
    assert stored(table) == {7: 0}


@pytest.mark.parametrize("op", ["overwrite", "overwrite_partitions"])
def test_an_overwrite_keeps_the_row_of_a_rival(table, op):
    evaluate = Counted(lambda: table.scan().to_arrow(), lambda: table.upsert(rows([4], 4)))
    table.transact(evaluate, op)
    assert stored(table) == {1: 0, 2: 0, 3: 0, 4: 4}


@pytest.mark.parametrize("index", ["simple", "record"])
@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_a_null_record_key_is_a_new_row(tmp_path, table_type, index):
    parka.write(tmp_path, {"n": [1, 2, 3]}, "insert", type=table_type, index=index)
    table = parka.Table(tmp_path)
    one, two, three = table.scan("_hoodie_record_key").to_arrow()[0].to_pylist()
    merged = {
        "_hoodie_record_key": [None, one, None, "given", two, None],
        "n": [4, 10, 5, 6, 0, 0],
        "_hoodie_is_deleted": [False] * 4 + [True] * 2,
    }
    with pytest.raises(parka.InvalidInputError, match="key is missing"):
        table.upsert(merged)
    assert Counts.of(table.transact(lambda: merged)) == Counts(3, 1, 1, skipped=1)
    found = table.scan(["n", "_hoodie_record_key"]).to_arrow().to_pydict()
    keys = dict(zip(found["n"], found["_hoodie_record_key"], strict=True))
    assert (keys.pop(10), keys.pop(3), keys.pop(6)) == (one, three, "given")
    assert keys.keys() == {4, 5} and len({*keys.values(), None, one, two}) == 5
    assert table.verify().ok


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"evaluate": rows([1])}, "evaluate must be a function"),
        ({"evaluate": list, "op": "bulk_insert"}, "op must be"),
        ({"evaluate": list, "partitions": ["a"]}, "only an overwrite of partitions"),
        ({"evaluate": lambda: None}, "data must be"),
    ],
)
def test_bad_arguments(tmp_path, arguments, named):
    with pytest.raises(parka.InvalidArgumentError, match=named):
        create(tmp_path).transact(**arguments)
