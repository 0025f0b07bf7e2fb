"""Paths such as `base/*/*`, by which older jobs name a table or some of its partitions."""

import fnmatch
import re
from collections.abc import Mapping

from parka._errors import TableNotFoundError
from parka._table import Table


def find_table(path: str, options: Mapping[str, str]) -> tuple[Table, list[str]]:
    """The table, and a pattern for each level of folders that `path` has beneath it."""
    names = path.rstrip("/").split("/")
    first = next((i for i, name in enumerate(names) if "*" in name), None)
    if first is None:
        return Table(path, options), []
    # Above the last of them lies only a URL's scheme, or the root.
    ends = range(first, 2 if "://" in path else 1, -1)
    for end in ends:
        try:
            return Table("/".join(names[:end]), options), names[end:]
        except TableNotFoundError:
            if not names[end - 2]:
                break
    raise TableNotFoundError(f"there is no table at or above {'/'.join(names[:first])}")


def matches(partition: str, patterns: list[str]) -> bool:
    """As in Hadoop's globs. Wildcards beyond the partition's depth stood for its files."""
    folders = partition.split("/") if partition else []
    for choice in _choices("/".join(patterns).replace("[^", "[!")):
        names = choice.split("/") if choice else []
        is_reached = all("*" in name for name in names[len(folders) : -1])
        if is_reached and all(map(fnmatch.fnmatchcase, folders, names)):
            return True
    return False


def _choices(pattern: str) -> list[str]:
    """`{a,b}/c` is `a/c` or `b/c`."""
    group = re.search(r"\{([^{}]*)\}", pattern)
    if not group:
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [choice for item in group[1].split(",") for choice in _choices(before + item + after)]
