"""Connections to SQLite in the data directory, or to PostgreSQL, and schema migration."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Table,
    bindparam,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from jamedge.core.errors import InputError, NewerVersionError
from jamedge.core.filesystem import PRIVATE_FILE_MODE, create_private_directory

_LOCK_NAMESPACE = 0x4A414D  # separates the hub's advisory locks from those of other programs


class AdvisoryLock(IntEnum):
    """The jobs that only one worker may run at a time."""

    MIGRATION = 1
    INCIDENTS = 2
    WEBHOOK = 3


class Database:
    """The hub's only state. Any number of processes may open the same database.

    Args:
        data_directory: The directory of the SQLite file.
        url: A PostgreSQL URL, to use instead of SQLite.

    Raises:
        NewerVersionError: A later jamedge migrated the schema.
        InputError: The database cannot be opened.
    """

    def __init__(self, data_directory: Path, url: str | None = None) -> None:
        address = _parse_postgres_url(url) if url else _create_sqlite_file(data_directory)
        self.is_sqlite = not url
        self.name = address.render_as_string().partition("?")[0] if url else address.database
        self._write_lock = threading.Lock()
        if self.is_sqlite:
            self.engine = create_engine(address, connect_args={"timeout": 30}, max_overflow=-1)
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            self.engine = create_engine(address, pool_pre_ping=True)
        try:
            self._migrate_schema()
        except DBAPIError as error:
            reason = format_database_error(error)
            raise InputError(f"cannot open the database {self.name}: {reason}") from error

    def connect(self) -> AbstractContextManager[Connection]:
        """Open a connection for reading."""
        return self.engine.connect()

    @contextmanager
    def begin_write(self) -> Iterator[Connection]:
        """Begin a write transaction, which is durable when the block ends."""
        if not self.is_sqlite:
            with self.engine.begin() as connection:
                yield connection
            return
        # A blocked SQLite writer polls, so the threads of this process wait on a lock instead.
        with self._write_lock, self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def try_advisory_lock(self, lock: AdvisoryLock) -> Iterator[bool]:
        """Yield whether this worker acquired `lock`. It is also released if the worker dies."""
        if self.is_sqlite:
            yield True
            return
        with self.engine.begin() as connection:
            query = select(func.pg_try_advisory_xact_lock(_LOCK_NAMESPACE, lock.value))
            yield bool(connection.scalar(query))

    def build_upsert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """Return an INSERT that has `on_conflict_do_update` in this database's dialect."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def close(self) -> None:
        self.engine.dispose()

    def _migrate_schema(self) -> None:
        config = Config()
        directory = Path(__file__).with_name("migrations")
        config.set_main_option("script_location", str(directory).replace("%", "%%"))
        scripts = ScriptDirectory.from_config(config).walk_revisions()
        known_versions = [script.revision for script in scripts]
        with self.begin_write() as connection:
            if not self.is_sqlite:
                lock = func.pg_advisory_xact_lock(_LOCK_NAMESPACE, AdvisoryLock.MIGRATION.value)
                connection.execute(select(lock))
            version = MigrationContext.configure(connection).get_current_revision()
            if version not in (None, *known_versions):
                raise NewerVersionError(
                    f"the database {self.name} has schema version {version}, and this jamedge "
                    f"reads up to {known_versions[0]}; upgrade jamedge"
                )
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def build_in_clause(column: ColumnElement[int], values: Iterable[int]) -> ColumnElement[bool]:
    """Return `column IN values` with inline literals, because drivers limit parameters."""
    return column.in_(bindparam(None, sorted(values), expanding=True, literal_execute=True))


def format_database_error(error: Exception) -> str:
    """Return the driver's message, without the statement, whose parameters may contain keys."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def _create_sqlite_file(data_directory: Path) -> URL:
    create_private_directory(data_directory)
    path = data_directory.resolve() / "hub.sqlite"
    path.touch(mode=PRIVATE_FILE_MODE)  # it holds device keys; SQLite's log files inherit the mode
    return URL.create("sqlite", database=str(path))


def _parse_postgres_url(text: str) -> URL:
    try:
        url = make_url(text)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    raise InputError("the database URL must have the form postgresql://USER@HOST/NAME")


def _configure_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # `begin_write` begins transactions itself
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # an acknowledged report survives a power cut
    connection.execute("PRAGMA cache_size = -32000")  # KiB
    connection.execute("PRAGMA wal_autocheckpoint = 8000")  # pages
