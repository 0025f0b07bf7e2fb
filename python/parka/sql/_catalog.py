"""A warehouse folder, laid out as Spark's: `<table>` and `<database>.db/<table>`.

A table that is kept elsewhere has the file `<table>.location` in place of its folder.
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
        return [entry for name in names if (entry := _entry_at(database.lower(), folder, name))]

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
            files = [
                f
                for f in os.listdir(folder)
                if f.lower() in (name.lower(), name.lower() + _POINTER_SUFFIX)
            ]
        entries = (
            _entry_at(database, folder, file) for file in sorted(files, key=lambda f: f != name)
        )
        return next(filter(None, entries), None)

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
        if self.find(parts):
            raise Refusal(f"the table {name} exists already", TableExistsError)
        own = os.path.join(self.folder_of(database), _checked(name))
        if location is None or os.path.normpath(location) == own:
            return Entry(database, name.lower(), own)
        return Entry(database, name.lower(), location, own + _POINTER_SUFFIX)

    def add(self, entry: Entry) -> None:
        if entry.pointer:
            write_atomically(entry.pointer, os.fsencode(entry.path) + b"\n")

    def drop(self, entry: Entry, *, purge: bool) -> None:
        if entry.pointer and purge and not os.path.isabs(entry.path):
            raise Refusal("PURGE deletes only local tables; leave it out", UnsupportedError)
        with _files():
            if entry.pointer is None or (purge and _is_table(entry.path)):
                _remove_folder(entry.path)
            if entry.pointer:
                os.unlink(entry.pointer)

    def move(self, entry: Entry, parts: Sequence[str]) -> Entry:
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
        for entry in tables:
            self.drop(entry, purge=False)
        with _files():
            os.rmdir(self.folder_of(name))  # Files that are no tables are not ours to delete.
        if self.current == name.lower():
            self.current = DEFAULT_DATABASE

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
            location = os.fsdecode(
                pointer.read(1 << 16).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
            )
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
