"""Spark's functions. Any other name is refused, since DuckDB's could mean something else."""

from parka.sql.functions import (
    _aggregates,
    _collections,
    _formats,
    _lambdas,
    _numbers,
    _text,
    _time,
)
from parka.sql.functions._json import json_path
from parka.sql.functions._registry import (
    AGGREGATES,
    FUNCTIONS,
    MANY,
    TAKE_LAMBDAS,
    Call,
    Lambda,
    apply,
)

__all__ = [
    "AGGREGATES",
    "FUNCTIONS",
    "MANY",
    "TAKE_LAMBDAS",
    "Call",
    "Lambda",
    "apply",
    "json_path",
]

# Importing them has filled the tables.
del _aggregates, _collections, _formats, _lambdas, _numbers, _text, _time
