"""A Flink mini-cluster on loopback, with two task managers of one slot each.

Run as a module, it fetches Flink and builds the connector.
"""

import json
import os
import re
import select
import subprocess
from pathlib import Path

import parka
from remote.loopback import PATIENCE_SECONDS, wait_until
from remote.programs import jars, run
from support import CHECKOUT
from support.releases import java_home

CONNECTOR = CHECKOUT / "build/flink/parka-flink.jar"
LIBRARY = Path(parka.get_cmake_dir()).parents[1] / "libparka.so"

CLUSTER = {
    "jobmanager.bind-host": "127.0.0.1",
    "jobmanager.rpc.address": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "rest.bind-port": "0",
    "slotmanager.requirement-check.delay": "0 ms",
}
BATCH = {"execution.runtime-mode": "batch"}
# Only the tests start checkpoints, but for the last one.
CHECKPOINTED = {
    "execution.checkpointing.interval": "1000 h",
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": "5",
    "restart-strategy.fixed-delay.delay": "100 ms",
}
FOREIGN_FRAME = re.compile(r"\s+at (?!parka)")


class FlinkError(Exception):
    """A statement or a job that failed."""


def build_connector():
    run(
        *("mvn", "--batch-mode", "--quiet", "--file", CHECKOUT / "flink/pom.xml", "package"),
        *("--global-settings", CHECKOUT / "tests/support/maven-settings.xml"),
        env={**os.environ, "JAVA_HOME": str(java_home())},
    )


def java(folder):
    """The start of a command that runs Java with Flink and the connector."""
    assert CONNECTOR.is_file(), "scripts/flink builds the connector"
    return [
        java_home() / "bin/java",
        *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms1g", "-Xmx2g"),
        *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ["nio", "lang", "util"]),
        f"-Djava.io.tmpdir={folder}",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-Duser.timezone=UTC",
        *("-cp", f"{jars('flink')}/*:{CONNECTOR}:{folder}"),
    ]


def environment():
    return {**os.environ, "PARKA_LIBRARY": str(LIBRARY), "LC_ALL": "C.UTF-8"}


class Flink:
    """Scratch files and flink.log go into `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self._log = folder / "flink.log"
        source = Path(__file__).with_name("Driver.java")
        javac = [java_home() / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-proc:none"]
        run(*javac, "-cp", f"{jars('flink')}/*", "-d", folder, source)
        with self._log.open("w") as log:
            self._driver = subprocess.Popen(
                [*java(folder), "Driver", json.dumps(CLUSTER)],
                cwd=folder,
                env=environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        self.client_settings = {
            "execution.target": "remote",
            "rest.address": "127.0.0.1",
            "rest.port": self.call("port"),
            "parallelism.default": 2,
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._driver.kill()
        self._driver.communicate()

    def session(self, settings):
        """Forgets the tables and catalogs that were declared."""
        self.call("session", settings=self.client_settings | settings)

    def sql(self, statement):
        """Runs DDL or a bounded query. Dates, times, decimals and bytes come back as text."""
        return [row for _, row in self.call("rows", text=statement)]

    def start(self, insert):
        return self.call("start", text=insert)

    def wait(self, job):
        self.call("wait", job=job)

    def insert(self, statement):
        self.wait(self.start(statement))

    def kill_all(self):
        """Replaces both task managers, and then lets `slowly` run at full speed."""
        for call in ("kill", "kill", "hurry"):
            self.call(call)

    def wait_for_progress(self, rows):
        wait_until(lambda: self.call("progress") >= rows, f"{rows} rows")

    def checkpoint(self, job):
        """Completes one, as soon as every task of the job runs."""

        def attempt():
            try:
                return self.call("checkpoint", job=job)
            except FlinkError as error:
                if "CheckpointException" not in str(error):
                    raise
                return None

        wait_until(attempt, "a checkpoint")

    def call(self, call, **arguments):
        request = json.dumps({"call": call, **arguments}, default=str)
        print(request, file=self._driver.stdin, flush=True)
        answered, _, _ = select.select([self._driver.stdout], [], [], PATIENCE_SECONDS)
        line = self._driver.stdout.readline() if answered else ""
        if not line:
            self._driver.kill()
            log = self._log.read_text(errors="replace")
            raise RuntimeError(f"Flink stopped answering. Its log ends:\n{log[-4000:]}")
        reply = json.loads(line)
        if "error" in reply:
            lines = reply["error"].splitlines()
            raise FlinkError("\n".join(line for line in lines if not FOREIGN_FRAME.match(line)))
        return reply["result"]


if __name__ == "__main__":
    jars("flink")
    build_connector()
