"""Multi-row inserts for the upload path.

SQLAlchemy processes each row in Python, and `executemany` releases the GIL for each row, which
stalls it whenever another thread is busy. So each statement here inserts many rows.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Table

_SQLITE_BATCH_SIZES = 256, 16, 1  # few sizes, so that each statement is prepared once
_ARRAY_CASTS = {
    "INTEGER": "int4[]",
    "BIGINT": "int8[]",
    "DOUBLE": "float8[]",
    "TEXT": "text[]",
    "BOOLEAN": "int4[]::bool[]",
    "JSON": "text[]::json[]",
    "BLOB": "bytea[]",
}


def insert_rows(
    connection: Connection,
    table: Table,
    column_keys: tuple[str, ...],
    rows: Sequence[Sequence[Any]],
    replace_if: str | None = None,
) -> int:
    """Insert rows with distinct primary keys, and return the number written.

    Args:
        connection: A connection in a write transaction.
        table: The destination.
        column_keys: The keys in `table.c` of the values in each row.
        rows: Each column holds one Python type or None. Booleans are 0 or 1, and JSON is text.
        replace_if: The SQL condition, with stored column names, under which a row replaces one
            with the same primary key.
    """
    if connection.dialect.name != "sqlite":
        columns = tuple(map(list, zip(*rows, strict=True)))
        statement = _build_statement(table, column_keys, replace_if, None)
        return connection.exec_driver_sql(statement, columns).rowcount if rows else 0
    written_count = offset = 0
    for batch_size in _SQLITE_BATCH_SIZES:
        while len(rows) - offset >= batch_size:
            values = tuple(chain.from_iterable(rows[offset : offset + batch_size]))
            statement = _build_statement(table, column_keys, replace_if, batch_size)
            written_count += connection.exec_driver_sql(statement, values).rowcount
            offset += batch_size
    return written_count


@lru_cache
def _build_statement(
    table: Table, column_keys: tuple[str, ...], replace_if: str | None, row_count: int | None
) -> str:
    """Return SQLite SQL for `row_count` rows, or with None, PostgreSQL SQL for column arrays."""
    columns = [table.c[key] for key in column_keys]
    if row_count:
        source = "VALUES " + ", ".join([f"({', '.join('?' * len(columns))})"] * row_count)
    else:
        arrays = (f"%b::{_ARRAY_CASTS[str(column.type)]}" for column in columns)
        source = f"SELECT * FROM unnest({', '.join(arrays)})"
    names = [column.name for column in columns]  # raw SQL takes the stored names, not the keys
    statement = f"INSERT INTO {table.name} ({', '.join(names)}) {source}"
    if replace_if is None:
        return statement
    primary_key = [column.name for column in table.primary_key]
    updates = ", ".join(f"{name} = excluded.{name}" for name in names if name not in primary_key)
    conflict = f"ON CONFLICT ({', '.join(primary_key)})"
    return f"{statement} {conflict} DO UPDATE SET {updates} WHERE {replace_if}"
