"""One class for each parka::ErrorCode. An interrupted call raises KeyboardInterrupt."""


class Error(Exception):
    """Any failure. A call that raises one has committed nothing."""


class InvalidArgumentError(Error):
    """A wrong argument, option, column name, filter or time."""


class InvalidInputError(Error):
    """Rows or an input file that cannot be written."""


class TableNotFoundError(Error):
    """There is no table at the path."""


class TableExistsError(Error):
    """There is a table at the path already."""


class UnsupportedError(Error):
    """A feature that Parka cannot read or write."""


class CorruptError(Error):
    """Damaged or missing table files."""


class HistoryGoneError(Error):
    """The query needs commits that were cleaned or archived."""


class ConflictError(Error):
    """Another writer holds the table or the rows."""


class IoError(Error):
    """The system refused a read or a write, or ran out of space or memory."""


class InternalError(Error):
    """A fault in Parka."""
