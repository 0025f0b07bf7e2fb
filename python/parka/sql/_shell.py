"""The interactive shell."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Callable

from parka._errors import Error
from parka.sql._connection import Connection
from parka.sql._statement import SECRET, Refusal, is_complete
from parka.sql.functions import FUNCTIONS
from parka.sql.procedures import PROCEDURES

_HISTORY_LINES = 1_000
_KEYWORDS = (
    "ADD ALTER AND AS BETWEEN BY CALL CASE CAST COLUMN COLUMNS COMMENT CREATE DATABASE DATABASES "
    "DELETE DESC DESCRIBE DISTINCT DROP ELSE END EXISTS EXPLAIN FROM GROUP HAVING INDEX INDEXES "
    "INSERT INTO JOIN LEFT LIKE LIMIT LOCATION MATCHED MERGE NOT NULL ORDER OVERWRITE PARTITION "
    "PARTITIONED PARTITIONS RENAME SELECT SET SHOW TABLE TABLES TBLPROPERTIES TEMPORARY THEN "
    "TIMESTAMP TRUNCATE UNION UPDATE USE USING VALUES VIEW WHEN WHERE WITH"
)
_HELP = """End a statement with ; and press Tab to complete a word.
SHOW TABLES, SHOW FUNCTIONS and CALL help() list what there is.
  .timer on|off   show how long each statement takes
  .quit           leave; so do exit and Ctrl-D"""
# Statements that may hold credentials stay out of the history file.


def interact(
    connection: Connection, run: Callable[[str], None], must_end: Callable[[], bool]
) -> None:
    """`run` runs and prints statements. `must_end` tells an order to leave from Ctrl-C."""
    remember = _set_up_editing(connection)
    _say(f"Parka SQL on {connection.warehouse}. Type .help for help.")
    text, timed = "", True
    while True:
        try:
            line = input("  ...> " if text else "parka> ")
            word = "" if text else " ".join(line.lower().rstrip("; ").split())
            if word in (".quit", ".exit", "quit", "exit"):
                return
            if word in (".timer on", ".timer off"):
                timed = word.endswith("on")
            elif word.startswith(".") or word == "help":
                _say(_HELP)
            elif is_complete(text := text + line + "\n"):
                statements, text, start = text.strip(), "", time.perf_counter()
                if statements:
                    remember(statements)
                    run(statements)
                    if timed:
                        _say(f"Time: {time.perf_counter() - start:.3f} s")
        except EOFError:
            _say("\nThe last statement had no ; and was not run." if text else "")
            return
        except KeyboardInterrupt:
            if must_end():
                raise
            text = ""
            _say("\nInterrupted.")
        except Error as error:
            _say(f"Error: {error}")


def completions(connection: Connection, line: str, word: str) -> list[str]:
    """Keywords, functions, procedures, tables, and the columns of the tables that `line` names."""
    if re.fullmatch(r"(?i)\s*call\s+\w*", line):
        return sorted(name for name in PROCEDURES if name.startswith(word.lower()))
    names = {*(_KEYWORDS.lower() if word.islower() else _KEYWORDS).split(), *FUNCTIONS}
    with contextlib.suppress(Error, Refusal):
        tables = {table for _, table, _ in connection.sql("SHOW TABLES").fetchall()}
        names |= tables
        for table in tables & set(re.findall(r"\w+", line)):
            names.update(connection.sql(f"SELECT * FROM `{table}`").schema.names)
    return sorted(name for name in names if name.startswith(word))


def _set_up_editing(connection: Connection) -> Callable[[str], None]:
    """Returns what adds a statement to the history."""
    try:
        import readline
    except ImportError:
        return lambda _: None
    path = os.environ.get("PARKA_HISTORY") or os.path.expanduser("~/.parka_history")
    found: list[str] = []

    def complete(word: str, index: int) -> str | None:
        if index == 0:
            found[:] = completions(connection, readline.get_line_buffer(), word)
        return found[index] if index < len(found) else None

    def remember(statement: str) -> None:
        # The file has a line for each entry, and a comment would swallow the lines after it.
        lines = statement.splitlines()
        for entry in lines if "--" in statement else [" ".join(lines)]:
            readline.add_history(entry)
            with contextlib.suppress(OSError):
                if not SECRET.search(statement):
                    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
                    readline.append_history_file(1, path)

    with contextlib.suppress(OSError):
        readline.read_history_file(path)
    readline.set_auto_history(False)
    readline.set_history_length(_HISTORY_LINES)
    readline.set_completer(complete)
    readline.set_completer_delims(" \t\n,.()=<>;'\"`+-*/")
    is_libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
    return remember


def _say(text: str) -> None:
    print(text, file=sys.stderr)
