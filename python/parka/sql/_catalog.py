"""A warehouse folder, laid out as Spark's: `<table>` and `<database>.db/<table>`.

A table with a LOCATION has the file `<table>.location` in place of its folder.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from parka._errors import (
    InvalidArgumentError,
    IoError,
    TableExistsError,
    TableNotFoundError,
    UnsupportedError,
)
from parka._output import write_atomically
from parka.sql._statement import Refusal

DEFAULT_DATABASE = "default"
_DATABASE_SUFFIX = ".db"
_POINTER_SUFFIX = ".location"
_NAME = re.compile(r"\w{1,128}", re.ASCII)


@dataclass(frozen=True)
class Entry:
    database: str
    name: str
    path: str
    pointer: str | None = None
    """The file that holds `path`, if the warehouse does not own the table."""


class Catalog:
    def __init__(self, warehouse: str) -> None:
        warehouse = local_path(warehouse)
        if not os.path.isabs(warehouse):
            raise UnsupportedError("a warehouse is a local folder; give remote tables a LOCATION")
        self.warehouse = warehouse
        self.current = DEFAULT_DATABASE
        with _files():
            os.makedirs(warehouse, exist_ok=True)

    def databases(self) -> list[str]:
        return sorted(self._databases())

    def tables(self, database: str) -> list[Entry]:
        folder = self.folder_of(database)
        with _files():
            names = sorted(os.listdir(folder))
        found = [entry for name in names if (entry := _entry_at(database.lower(), folder, name))]
        claimed = {_real(entry.path) for entry in found if entry.pointer}
        return [entry for entry in found if entry.pointer or _real(entry.path) not in claimed]

    def folder_of(self, database: str) -> str:
        folder = (
            self.warehouse
            if database.lower() == DEFAULT_DATABASE
            else self._databases().get(database.lower())
        )
        if folder is None:
            raise Refusal(
                f"there is no database {database}; there are: {', '.join(self.databases())}"
            )
        return folder

    def find(self, parts: Sequence[str]) -> Entry | None:
        database, name = self._split(parts)
        folder = self.folder_of(database)
        with _files():
            files = os.listdir(folder)
        # A location comes before a folder, and this spelling before others.
        wanted = [name + _POINTER_SUFFIX, name]
        spelled = [f for w in wanted for f in [w, *files] if f.lower() == w.lower() and f in files]
        return next(filter(None, (_entry_at(database, folder, file) for file in spelled)), None)

    def get(self, parts: Sequence[str]) -> Entry:
        """Also of hudi.`path`."""
        if len(parts) == 2 and parts[0].lower() == "hudi" and not _NAME.fullmatch(parts[1]):
            return Entry("hudi", parts[1], parts[1])
        entry = self.find(parts)
        if entry is None:
            database, name = self._split(parts)
            raise Refusal(
                f"there is no table {name} in {self.folder_of(database)}", TableNotFoundError
            )
        return entry

    def new_entry(self, parts: Sequence[str], location: str | None = None) -> Entry:
        """Changes nothing."""
        database, name = self._split(parts)
        found = self.find(parts)
        if found and (found.pointer or location is None or _real(location) != _real(found.path)):
            raise Refusal(f"the table {name} exists already", TableExistsError)
        own = os.path.join(self.folder_of(database), _checked(name))
        if location is None:
            return Entry(database, name.lower(), own)
        return Entry(database, name.lower(), local_path(location), own + _POINTER_SUFFIX)

    def add(self, entry: Entry) -> None:
        if entry.pointer:
            write_atomically(entry.pointer, os.fsencode(entry.path) + b"\n")

    def drop(self, entry: Entry, *, purge: bool) -> None:
        if entry.pointer and purge and not os.path.isabs(entry.path):
            raise Refusal("PURGE deletes only local tables; leave it out", UnsupportedError)
        if not purge and entry.pointer and _is_table(entry.pointer.removesuffix(_POINTER_SUFFIX)):
            raise Refusal(
                f"{entry.name} has a LOCATION, so DROP keeps its files, but the warehouse would "
                "still find them under this name. Add PURGE to delete them, or move the folder"
            )
        self._refuse_if_claimed(entry)
        with _files():
            if entry.pointer is None or (purge and _is_table(entry.path)):
                _remove_folder(entry.path)
            if entry.pointer:
                os.unlink(entry.pointer)

    def move(self, entry: Entry, parts: Sequence[str]) -> Entry:
        self._refuse_if_claimed(entry)
        if self.find(parts):
            raise Refusal(f"the table {parts[-1]} exists already", TableExistsError)
        moved = self.new_entry(parts, entry.path if entry.pointer else None)
        with _files():
            os.rename(entry.pointer or entry.path, moved.pointer or moved.path)
        return moved

    def create_database(self, name: str) -> None:
        with _files():
            os.mkdir(os.path.join(self.warehouse, _checked(name) + _DATABASE_SUFFIX))

    def drop_database(self, name: str, *, cascade: bool) -> None:
        if name.lower() == DEFAULT_DATABASE:
            raise Refusal("the default database cannot be dropped")
        tables = self.tables(name)
        if tables and not cascade:
            raise Refusal(f"the database {name} has tables; drop them first, or add CASCADE")
        folder = self.folder_of(name)
        with _files():
            ours = {os.path.basename(entry.pointer or entry.path) for entry in tables}
            if others := sorted(set(os.listdir(folder)) - ours):
                raise Refusal(f"{folder} holds {others[0]}, which is not its own; move that first")
            for entry in tables:
                self._refuse_if_claimed(entry)
            for entry in tables:
                self.drop(entry, purge=False)
            os.rmdir(folder)
        if self.current == name.lower():
            self.current = DEFAULT_DATABASE

    def _refuse_if_claimed(self, entry: Entry) -> None:
        """A folder of the warehouse may be the LOCATION of a table with another name."""
        for database in [] if entry.pointer else self.databases():
            for other in self.tables(database):
                if other.pointer and _real(other.path) == _real(entry.path):
                    raise Refusal(
                        f"{entry.path} is the LOCATION of {database}.{other.name}; use that name"
                    )

    def _databases(self) -> dict[str, str]:
        with _files():
            found = {
                entry.name.lower().removesuffix(_DATABASE_SUFFIX): entry.path
                for entry in os.scandir(self.warehouse)
                if entry.name.endswith(_DATABASE_SUFFIX)
                and entry.is_dir()
                and not _is_table(entry.path)
            }
        return found | {DEFAULT_DATABASE: self.warehouse}

    def _split(self, parts: Sequence[str]) -> tuple[str, str]:
        if len(parts) == 3 and parts[0].lower() == "spark_catalog":
            parts = parts[1:]
        if len(parts) > 2:
            raise Refusal("a table is named as `table` or `database.table`")
        return parts[0].lower() if len(parts) == 2 else self.current, parts[-1]


def local_path(location: str) -> str:
    """Without the scheme, if that is file:."""
    return re.sub(r"^file:(//(localhost)?)?(?=/)", "", location)


def _real(location: str) -> str:
    path = local_path(location)
    return os.path.realpath(path) if os.path.isabs(path) else path


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Refusal(
            "a new name has 1 to 128 letters, digits or underscores", InvalidArgumentError
        )
    return name.lower()


def _is_table(folder: str) -> bool:
    stem = os.path.join(folder, ".hoodie", "hoodie.properties")
    return os.path.exists(stem) or os.path.exists(stem + ".backup")


def _entry_at(database: str, folder: str, file: str) -> Entry | None:
    path = os.path.join(folder, file)
    if file.startswith("."):
        return None
    if file.endswith(_POINTER_SUFFIX) and os.path.isfile(path):
        with _files(), open(path, "rb") as pointer:
            content = pointer.read(1 << 16).removeprefix(b"\xef\xbb\xbf")
        location = os.fsdecode(content.rstrip(b"\r\n"))
        if not location or "\0" in location:  # Some other program's file.
            return None
        return Entry(database, file.removesuffix(_POINTER_SUFFIX), location, path)
    return Entry(database, file, path) if _is_table(path) else None


def _remove_folder(path: str) -> None:
    """Under another name, so that no half of a table is ever left under its own."""
    path = path.rstrip("/")
    if os.path.islink(path):
        os.unlink(path)
        return
    doomed = os.path.join(os.path.dirname(path), f".parka-dropped-{os.urandom(8).hex()}")
    os.rename(path, doomed)
    shutil.rmtree(doomed)


@contextlib.contextmanager
def _files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IoError(f"cannot use {error.filename} in the warehouse: {error.strerror}") from error
