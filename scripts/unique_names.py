"""Fails on C++ names that a build could silently mix up.

The linker uses the inline functions of one type for every type of its name. And as the files of a
folder are compiled together, one's private function could win a call in another.
"""

import functools
import re
import sys
from collections import defaultdict
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
TYPE = re.compile(r"(?:struct|class|enum class|enum) ([\w:]+)[^;]*\{")
FUNCTION = re.compile(r"(?!template|TEST|static_assert|using)[A-Za-z\[][^(=]*?(?<![:\w])(\w+)\(")
CONSTANT = re.compile(r"(?:inline )?const(?:expr)? [^(=]*?\b(k[A-Z]\w*)\b")
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


@functools.cache
def names(source, patterns, private):
    """The full names at the start of its lines, as clang-format lays them out."""
    spaces, found = [], set()
    for line in source.read_text().splitlines():
        if opened := re.fullmatch(r"namespace ?([\w:]*) \{", line):
            spaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            spaces.pop()
        elif private != all(spaces):
            matches = filter(None, (pattern.match(line) for pattern in patterns))
            found |= {"::".join(filter(None, [*spaces, match[1]])) for match in matches}
    return found


@functools.cache
def headers(source):
    """Ours that it includes, directly or not."""
    included = INCLUDE.findall(source.read_text())
    places = (CHECKOUT / root / name for name in included for root in ["src", "include"])
    direct = set(filter(Path.exists, places))
    return direct.union(*map(headers, direct))


def repeated_types(sources):
    homes = defaultdict(set)
    for source in sources:
        for name in names(source, (TYPE,), private=False):
            homes[name].add(source)
    return [(name, files) for name, files in homes.items() if len(files) > 1]


def repeated_in_folder(sources):
    """Private names that another file has too, or a header that only another file includes."""
    kinds = (TYPE, FUNCTION, CONSTANT)
    shared = set().union(*map(headers, sources))
    for source in sources:
        rivals = [(other, True) for other in sources if other > source]
        rivals += [(header, False) for header in shared - headers(source)]
        for other, private in rivals:
            for name in names(source, kinds, private=True) & names(other, kinds, private=private):
                yield name, {source, other}


def main():
    sources = [*CHECKOUT.glob("src/**/*.cc"), *CHECKOUT.glob("tests/torture/**/*.cc")]
    folders = defaultdict(list)
    for source in sources:
        folders[source.parent, source.name.endswith("_test.cc")].append(source)
    engine = [*CHECKOUT.glob("src/**/*.cc"), *CHECKOUT.glob("src/**/*.h")]
    repeated = repeated_types([*engine, *CHECKOUT.glob("include/**/*.h")])
    for together in folders.values():
        repeated += repeated_in_folder(together)
    for name, files in repeated:
        places = " and ".join(sorted(str(file.relative_to(CHECKOUT)) for file in files))
        print(f"{name} is defined in {places}; rename one")
    return 1 if repeated or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
