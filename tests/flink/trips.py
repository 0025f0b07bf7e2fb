"""A table of trips, the changelog that a job writes to it, and the rows that it should hold."""

import json
import random

import parka
from flink.cluster import CHECKPOINTED
from remote.loopback import wait_until

NAMES = ["id", "city", "ts", "fare"]
COLUMNS = "id BIGINT, city STRING, ts BIGINT, fare BIGINT"
KEYED = f"{COLUMNS}, PRIMARY KEY (id) NOT ENFORCED"
# Every row fills the buffer, so that rows are staged between checkpoints.
EAGER = {"write.batch.size": 0.000001}
CITIES = ["paris", "lima", "são paulo"]


def trip(id_, city="paris", ts=0, fare=0):
    return {"id": id_, "city": city, "ts": ts, "fare": fare}


def as_lists(rows):
    return sorted([row[name] for name in NAMES] for row in rows)


def create(name, path, columns, options=None, partitioned=False):
    options = {"connector": "parka", "path": path, **(options or {})}
    given = ", ".join(f"'{option}' = '{value}'" for option, value in options.items())
    layout = "PARTITIONED BY (city)" if partitioned else ""
    return f"CREATE TABLE {name} ({columns}) {layout} WITH ({given})"


class Trips:
    """`model` is by id: what the events that were sent add up to."""

    def __init__(self, flink, folder):
        self.flink = flink
        self.path = folder / "trips"
        self.model = {}
        self._file = folder / "events"
        self._file.touch()
        self._count = folder / "events.sent"
        self._sent = 0
        self._random = random.Random(7)

    def start(self, options=None, settings=CHECKPOINTED, keyed=True):
        """Starts the job that writes the events. Without a key they must all be inserts."""
        self.declare(options, settings, keyed)
        self.job = self.flink.start("INSERT INTO trips SELECT * FROM events")

    def declare(self, options, settings, keyed):
        self._count.write_text("0")
        self.flink.session(settings)
        self.flink.call("events", text=self._file, appends=not keyed)
        options = {"write.tasks": 2, **(options or {})}
        columns = KEYED if keyed else COLUMNS
        self.flink.sql(create("trips", self.path, columns, options, partitioned=True))

    def send(self, *events):
        """Returns once the source has sent them."""
        for kind, row in events:
            if kind in ("+I", "+U"):
                self.model[row["id"]] = row
            else:
                self.model.pop(row["id"], None)
        self.tell(*events)
        self._sent += len(events)
        wait_until(lambda: int(self._count.read_text()) >= self._sent, "the source")

    def tell(self, *lines):
        with self._file.open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)

    def take_back_end(self):
        """Keeps the next attempt of a source that has ended running."""
        self._file.write_text(self._file.read_text().removesuffix('"end"\n'))
        self._count.write_text("0")

    def append(self, count):
        self.send(*(("+I", trip(self._sent + i, CITIES[i % 3])) for i in range(count)))

    def churn(self, count):
        """Inserts, updates, moves and deletes on few keys. The ordering value never falls."""
        rows, events = dict(self.model), []
        for _ in range(count):
            id_ = self._random.randrange(40)
            ts = (self._sent + len(events)) // 50
            row = trip(id_, self._random.choice(CITIES), ts, self._random.randrange(1000))
            if id_ not in rows:
                events.append(("+I", row))
            elif self._random.random() < 0.3:
                events.append(("-D", rows.pop(id_)))
                continue
            else:
                events += [("-U", rows[id_]), ("+U", row)]
            rows[id_] = row
        self.send(*events)

    def commit(self):
        """Completes a checkpoint, and waits for its commit."""
        before = self.commits()
        self.flink.checkpoint(self.job)
        wait_until(lambda: self.commits() > before and not self.staged(), "the commit")

    def finish(self):
        self.tell("end")
        self.flink.wait(self.job)

    def commits(self):
        writes = ("upsert", "insert")
        return sum(entry.operation in writes for entry in parka.Table(self.path).timeline())

    def staged(self):
        return list(self.path.glob(".hoodie/.parka/staging/*"))

    def rows(self, **query):
        return as_lists(parka.Table(self.path).scan(**query).to_arrow().to_pylist())

    def expected(self):
        return as_lists(self.model.values())

    def check(self):
        assert self.rows() == self.expected()
        assert not self.staged()
        assert not parka.Table(self.path).verify().findings
