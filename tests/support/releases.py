"""The Hudi releases that Parka is tested against, and how to fetch them into the cache.

Run as a module, it fetches them all and prints their versions.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support import CACHE


@dataclass(frozen=True)
class Release:
    version: str
    table_version: int
    pyspark: str
    bundle: str

    def fetch_spark(self):
        """The folder that holds the pyspark package."""
        return cached_packages(f"pyspark=={self.pyspark}")

    def fetch_bundle(self):
        """The path of Hudi's jar."""

        def download(folder):
            if not shutil.which("mvn"):
                raise RuntimeError("Hudi is fetched with Maven: apt-get install maven")
            subprocess.run(
                [
                    *("mvn", "--batch-mode", "--quiet"),
                    *("--global-settings", Path(__file__).with_name("maven-settings.xml")),
                    "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy",
                    f"-Dartifact=org.apache.hudi:{self.bundle}:{self.version}",
                    f"-DoutputDirectory={folder}",
                ],
                env={**os.environ, "JAVA_HOME": str(java_home())},
                cwd=folder,
                stdout=sys.__stderr__,
                check=True,
            )

        return cached(f"hudi-{self.version}", download) / f"{self.bundle}-{self.version}.jar"


RELEASES = {
    release.version: release
    for release in [
        Release("0.15.0", 6, "3.5.10", "hudi-spark3.5-bundle_2.12"),
        Release("1.0.2", 8, "3.5.10", "hudi-spark3.5-bundle_2.12"),
        Release("1.1.1", 9, "3.5.10", "hudi-spark3.5-bundle_2.12"),
        Release("1.2.1", 9, "4.0.5", "hudi-spark4.0-bundle_2.13"),
    ]
}


def cached(name, fill):
    """The cache's folder `name`. If it is missing, `fill(folder)` makes it, whole or not at all."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            print(f"Preparing {folder}", file=sys.stderr)
            partial = CACHE / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def cached_packages(*pinned):
    """A folder for PYTHONPATH with these packages, named after the first."""

    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*pip, "--target", folder, *pinned], stdout=sys.__stderr__, check=True)

    return cached(pinned[0].replace("==", "-"), install)


def java_home():
    """A JDK 17, the one version that both Spark 3.5 and Spark 4.0 run on."""
    homes = sorted(Path("/usr/lib/jvm").glob("*"))
    if java := shutil.which("java"):
        homes.insert(0, Path(java).resolve().parents[1])
    if home := os.environ.get("JAVA_HOME"):
        homes.insert(0, Path(home))
    for home in homes:
        release = home / "release"
        if release.is_file() and re.search(r'^JAVA_VERSION="17\b', release.read_text(), re.M):
            return home
    raise RuntimeError("Spark needs JDK 17: apt-get install openjdk-17-jdk-headless")


if __name__ == "__main__":
    for each in RELEASES.values():
        each.fetch_spark()
        each.fetch_bundle()
        print(each.version)
