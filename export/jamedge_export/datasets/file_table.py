"""CSV files with one column of recording paths: the labels file and the manifest."""

from collections.abc import Collection, Mapping
from io import BytesIO
from pathlib import Path

from jamedge.core.csv_reader import CsvTable, read_csv


def read_file_table(
    path: Path, file_column: str, known_columns: Collection[str], aliases: Mapping[str, str]
) -> tuple[CsvTable, list[str]]:
    """Return the table, and the cells of `file_column` with "/" as the path separator.

    Raises:
        InputError: The table is invalid, or a cell of `file_column` is not UTF-8. Such a name
            would match no file, so a jammed recording would be treated as clean.
    """
    content = path.read_bytes()
    table = read_csv(BytesIO(content), known_columns, aliases)
    file_names = table.get_texts(file_column)
    for index, name in enumerate(file_names):
        # `read_csv` escapes an invalid byte as \xNN, which a Windows path can contain literally.
        if "\\x" in name and name.encode() not in content:
            message = f"{file_column} {name} is not UTF-8 text; save the table as CSV (UTF-8)"
            raise table.create_error(index, message)
    return table, [name.replace("\\", "/") for name in file_names]
