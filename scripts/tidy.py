"""Runs clang-tidy on a build's sources, except those that have passed with the same input."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("PARKA_CACHE") or Path.home() / ".cache" / "parka") / "tidy-passed"
CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")

# The flags that change what the source means. The others are GCC's business, and clang cannot
# read GCC's precompiled headers.
JOINED_FLAGS = ("-D", "-U", "-I", "-std=")


def language_flags(command):
    flags = []
    for word in (words := iter(command)):
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(JOINED_FLAGS):
            flags.append(word)
    return flags


def merged_sources(unit):
    """What a file of the compile database stands for: see cmake/MergedSources.cmake."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', unit.read_text())]


def is_ours(source):
    return source.is_relative_to(CHECKOUT) and not any(
        source.is_relative_to(CHECKOUT / folder) for folder in ["build", ".venv"]
    )


def check(entry, settings):
    """What clang-tidy objects to in one entry of the compile database, or None."""
    command = shlex.split(entry["command"])
    flags = language_flags(command)
    compiler = next(word for word in command if Path(word).name != "ccache")

    def run(*arguments):
        return subprocess.run(arguments, cwd=entry["directory"], capture_output=True, check=False)

    # Comments stay in, for NOLINT, and so do macro definitions.
    preprocessed = run(compiler, "-E", "-C", "-dD", *flags, entry["file"])
    if preprocessed.returncode != 0:
        return preprocessed.stderr.decode(errors="replace")
    content = (settings + shlex.join(flags).encode() + preprocessed.stdout).replace(
        bytes(CHECKOUT), b""
    )
    receipt = PASSED / hashlib.sha256(content).hexdigest()
    if receipt.exists():
        return None

    tidy = run(CLANG_TIDY, "--quiet", entry["file"], "--", *flags)
    if tidy.returncode != 0:
        return (tidy.stdout or tidy.stderr).decode(errors="replace")
    receipt.touch()
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("sources", type=Path, nargs="*", help="check only these")
    arguments = parser.parse_args()

    database = json.loads((arguments.build / "compile_commands.json").read_text())
    units = {Path(entry["file"]).resolve(): entry for entry in database}
    singles = {
        source: entry | {"file": str(source)}
        for unit, entry in units.items()
        for source in merged_sources(unit)
    }
    if unknown := [source for source in arguments.sources if source.resolve() not in singles]:
        parser.error(f"{unknown[0]} is not part of that build")
    entries = [singles[source.resolve()] for source in arguments.sources] or [
        entry for unit, entry in units.items() if any(map(is_ours, merged_sources(unit)))
    ]
    settings = subprocess.check_output([CLANG_TIDY, "--dump-config"], cwd=CHECKOUT)
    settings += subprocess.check_output([CLANG_TIDY, "--version"])

    PASSED.mkdir(parents=True, exist_ok=True)
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for complaint in pool.map(lambda entry: check(entry, settings), entries):
            if complaint is not None:
                print(complaint, flush=True)
                failures += 1
    print(f"clang-tidy: {len(entries) - failures} of {len(entries)} units are clean")
    return 1 if failures or not entries else 0


if __name__ == "__main__":
    sys.exit(main())
