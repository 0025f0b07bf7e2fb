"""`parka-sql`, to which `parka sql` hands its checked arguments as JSON.

Rows go back to `parka` to be printed, so that every command has the same formats.
"""

import codecs
import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
import time
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from parka._errors import Error, InvalidArgumentError, IoError

if TYPE_CHECKING:
    from parka.sql import Connection, Result

_REQUEST = "PARKA_SQL_REQUEST"


class _PrinterFailed(Error):
    """The printer has said why."""


def main() -> int:
    if _REQUEST not in os.environ:
        print("parka-sql is started by `parka sql`; see `parka sql --help`", file=sys.stderr)
        return 2
    request = {
        name: _narrowed(value) for name, value in json.loads(os.environ.pop(_REQUEST)).items()
    }
    logging.basicConfig(format="note: %(message)s")
    logging.getLogger("parka").setLevel(logging.INFO)
    received = _interrupt_on(signal.SIGTERM, signal.SIGHUP)
    try:
        from parka.sql import Connection

        with Connection(request["warehouse"], dict(request["options"])) as connection:
            _serve(connection, request, received)
        if received:
            raise KeyboardInterrupt
    except _PrinterFailed:
        return 1
    except Error as error:
        print(f"parka: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        with contextlib.suppress(OSError):  # The terminal may be gone.
            print("parka: interrupted", file=sys.stderr)
        number = received[0] if received else signal.SIGINT
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    return 0


def _interrupt_on(*numbers: int) -> list[int]:
    """Has these signals end the work as Ctrl-C does, and returns the list that they then join."""
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, handle)
    return received


def _narrowed(value: Any) -> Any:
    """The request has a character for each byte."""
    if isinstance(value, list):
        return [_narrowed(item) for item in value]
    return (
        value.encode("latin-1").decode(errors="surrogateescape")
        if isinstance(value, str)
        else value
    )


def _serve(connection: "Connection", request: dict[str, Any], received: list[int]) -> None:
    from parka.sql._shell import interact

    def run(text: str, origin: str = "") -> None:
        last = None
        start = time.perf_counter()
        for result in connection.run_script(text, origin):
            if result.commit:
                _report(result)
            elif not result.schema.names or result._is_echo:
                pass
            elif request["to_file"]:
                last = result
            else:
                _print(result, request["printer"])
            if request["timing"]:
                print(f"Time: {time.perf_counter() - start:.3f} s", file=sys.stderr)
            start = time.perf_counter()
        if last:
            _print(last, request["printer"])
        elif request["to_file"]:
            print("note: no statement gave rows, so --output was not written", file=sys.stderr)

    if request["statement"]:
        run(request["statement"])
    elif request["file"] or not os.isatty(0):
        name = request["file"] or "-"
        run(_read_script(name), "standard input" if name == "-" else name)
    else:
        interact(connection, run, lambda: bool(received))


def _read_script(path: str) -> str:
    from parka.sql._statement import TEXT_CHARACTERS_MAX

    if path == "-" and sys.stdin is None:
        raise IoError("standard input is closed; give statements, or -f and a file")
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            content = file.read(4 * TEXT_CHARACTERS_MAX + 8)
    except OSError as error:
        raise IoError(f"cannot read {path}: {error.strerror}") from error
    encoding = "utf-8"
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    try:
        return content.decode(encoding).removesuffix("\x1a")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidArgumentError(
            f"{path}, line {line}: this is not {encoding.upper()} text; save the file as UTF-8"
        ) from None


def _report(result: "Result") -> None:
    commit = result.commit
    if commit is None or commit.instant is None:
        print("Nothing changed.", file=sys.stderr)
        return
    counts = [
        f"{n:,} {word}"
        for word in ("inserted", "updated", "deleted", "skipped")
        if (n := getattr(commit, word))
    ]
    print(f"Committed {commit.instant}{': ' * bool(counts)}{', '.join(counts)}", file=sys.stderr)


def _print(result: "Result", command: list[str]) -> None:
    is_text = result.schema.names in (["plan"], ["result"], ["createtab_stmt"])
    if is_text and os.isatty(1) and len(command) == 2:
        rows = result.fetchall()
        if len(rows) == 1 and "\n" in str(rows[0][0]):  # A table would put it on one line.
            for line in str(rows[0][0]).split("\n"):
                print(line if line.isprintable() else repr(line)[1:-1], flush=True)
            return
    batches = result.to_batches()
    first = next(batches, None)  # Most failures come before it, and then nothing is printed.
    printer = subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | {"PARKA_SQL_PRINT": "1"}
    )
    assert printer.stdin is not None
    try:
        with contextlib.suppress(BrokenPipeError):
            writer = pa.ipc.new_stream(printer.stdin, result.schema)
            while first is not None:
                writer.write_batch(first)
                first = next(batches, None)
            writer.close()
    except BaseException:
        printer.terminate()  # so that it keeps no half of an output file
        raise
    finally:
        with contextlib.suppress(BrokenPipeError):
            printer.stdin.close()
        printer.wait()
    if printer.returncode != 0:
        raise _PrinterFailed("the rows were not printed")
