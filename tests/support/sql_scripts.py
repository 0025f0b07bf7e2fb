"""The SQL scripts in tests/sql, which hold what each statement must give.

After a query come its rows, each as `--> a | b`, or `--> none`. `--> error: text` expects a
failure, with that text if it is Parka's. `--> keep NAME` saves the one value, which later
statements use as ${NAME}. ${type} is the table type, and ${t} a prefix that makes names unique.
"""

import ast
import re
import string
from dataclasses import dataclass
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "sql"
SCRIPTS = sorted(path.stem for path in FOLDER.glob("*.sql"))
# One with an offset and with summer time, so that a mistake about zones shows.
ZONE = "America/New_York"


@dataclass(frozen=True)
class Step:
    statement: str
    expected: list[str]


def steps(name):
    text = (FOLDER / f"{name}.sql").read_text()
    for statement, notes in re.findall(r"(?s)(.*?);\n((?:-->[^\n]*\n)*)", text):
        yield Step(statement.strip(), [line[4:] for line in notes.splitlines()])


def table_types(name):
    return ["cow", "mor"] if "${type}" in (FOLDER / f"{name}.sql").read_text() else ["cow"]


def run_script(name, run, failure, *, checks_messages=True, **values):
    """`run` gives a statement's rows as text, and raises `failure`."""
    for step in steps(name):
        statement = string.Template(step.statement).safe_substitute(values)
        first = step.expected[0] if step.expected else ""
        if first.startswith("error: "):
            with pytest.raises(failure, match=re.escape(first[7:]) if checks_messages else None):
                run(statement)
            continue
        rows = [" | ".join(row) for row in run(statement)]
        if first.startswith("keep "):
            [values[first[5:]]] = rows
        elif step.expected:
            assert rows == ([] if first == "none" else step.expected), statement


def text_rows(connection, statement):
    return [[str(value) for value in row] for row in connection.sql(statement).fetchall()]


def expressions():
    """Each with its type and its text."""
    for line in (FOLDER / "expressions.txt").read_text().splitlines():
        if not line.startswith("#"):
            expression, _, result = line.partition("  -->  ")
            type, _, value = result.partition(" ")
            yield expression, [type, ast.literal_eval(value)]


def describing(expression):
    return f"typeof({expression}), cast({expression} as string)"
