"""Spark's functions. Any other name is refused, since DuckDB's could mean something else."""

from parka.sql.functions import _aggregates, _collections, _numbers, _text, _time
from parka.sql.functions._registry import AGGREGATES, FUNCTIONS, Call, Lambda

__all__ = ["AGGREGATES", "FUNCTIONS", "Call", "Lambda"]

del _aggregates, _collections, _numbers, _text, _time  # Importing them has filled the tables.
