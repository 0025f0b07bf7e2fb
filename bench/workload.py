"""The names of the benchmark's columns, steps and input files."""

KEY, ORDERING, PARTITION = "id", "ts", "ship_year"

# Each step is one warm-up and three timed runs.
RUNS = 4

LOAD, LOAD_BY_UPSERT, SCAN = "load", "load by upsert", "scan"
BATCH_KINDS = ["scattered", "recent", "tiny"]

# Steps that are not measured.
LOAD_FINAL_ROWS, EXPORT = "load final rows", "export"


def initial_file(data):
    return data / "initial.parquet"


def batch_file(data, kind, run):
    return data / f"{kind}-{run}.parquet"


def final_file(data):
    """The rows that a table must hold after the load and every batch."""
    return data / "final.parquet"
