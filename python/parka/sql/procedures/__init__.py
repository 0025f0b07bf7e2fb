"""CALL, with the names, arguments and result columns of Hudi 1.1's procedures."""

from parka.sql.procedures import _administration, _history, _repair, _services, _transfer
from parka.sql.procedures._registry import PROCEDURES, call

__all__ = ["PROCEDURES", "call"]

del _administration, _history, _repair, _services, _transfer  # They have filled the table.
