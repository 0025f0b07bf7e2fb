"""Fixtures and settings shared by every test."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import SAMPLES
from support.releases import RELEASES

# Arrow's S3 client would otherwise ask the instance metadata service for a region.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest.register_assert_rewrite(
    "interop.indexed_trips",
    "support.checked_table",
    "support.crash",
    "support.history",
    "support.serviced_history",
    "support.sql_scripts",
)


def pytest_addoption(parser):
    parser.addoption(
        "--hudi",
        action="append",
        default=[],
        choices=[*RELEASES, "all"],
        help="run the interop tests against this Hudi release (needs JDK 17 and Maven)",
    )


@pytest.fixture(scope="session")
def samples():
    """The folder of tables written by Apache Hudi, and their expected rows."""
    if not SAMPLES.is_dir():
        pytest.skip(f"no sample tables at {SAMPLES}; set PARKA_SAMPLES")
    return SAMPLES


@pytest.fixture(scope="session")
def parka_cli():
    """Runs the installed `parka`. Output comes back as text; `stdin` is text or bytes."""
    program = Path(sys.executable).with_name("parka")

    def run(*args, stdin=None):
        result = subprocess.run(
            [program, *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            timeout=300,
            check=False,
        )
        result.stdout = result.stdout.decode(errors="surrogateescape")
        result.stderr = result.stderr.decode(errors="surrogateescape")
        return result

    return run
