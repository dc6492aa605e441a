"""The CSV reader, for files that programs write and spreadsheets save. Errors name the row."""

import csv
import marshal
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice, product
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from jamedge.core.errors import InputError
from jamedge.core.text import open_text
from jamedge.core.timestamps import (
    TIME_FORMAT_HINT,
    infer_day_first,
    is_date_order_ambiguous,
    parse_localized_time,
    parse_standard_time,
)

MAX_TITLE_LINES = 50
_BLOCK_ROW_COUNT = 256
_MISSING_VALUES = {"", "na", "n/a", "#n/a", "null", "none", "-"}
# A spreadsheet interprets -inf as a formula, and saves the formula or its error.
_MINUS_INFINITY_VALUES = {"#name?", "=-inf", "-∞"}

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class CsvTable:
    """The cells of a CSV file, read one column at a time."""

    column_names: list[str]  # from `normalize_column_name`
    row_numbers: Sequence[int]  # of each record in the file, from 1
    blocks: list[list[bytes]]  # each block's columns, marshalled: strings take 8 times the memory
    separator: str
    header_row: int

    def create_error(self, index: int, message: str) -> InputError:
        """Return an error that names the row of the record at `index`."""
        return InputError(f"row {self.row_numbers[index]}: {message}")

    def get_texts(self, name: str) -> list[str]:
        return list(self._iterate_cells(name))

    def parse_column(self, name: str, parse: Callable[[str], float], expected: str) -> Numbers:
        """Apply `parse` once to each distinct cell. It rejects one by ValueError or KeyError."""
        (texts, codes), values = factorize(self._iterate_cells(name)), []
        for code, text in enumerate(texts):
            try:
                values.append(parse(text))
            except (ValueError, KeyError):
                message = f"{name} is {text[:40]!r}, not {expected}"
                raise self.create_error(int(np.argmax(codes == code)), message) from None
        column: Numbers = np.array(values, float)[codes]
        return column

    def parse_numbers(self, name: str, max_magnitude: float = np.inf) -> Numbers:
        """Return NaN for missing values. With `max_magnitude` <= 1000, "1,234" is a decimal."""
        try:
            return np.fromiter(map(float, self._iterate_cells(name)), float, len(self.row_numbers))
        except ValueError:
            decimal_mark = self._infer_decimal_mark(name, max_magnitude)
        thousands_mark = "," if decimal_mark == "." else "."
        deletions = dict.fromkeys(thousands_mark + "' \xa0\u202f°")
        translation = str.maketrans({"\u2212": "-", decimal_mark: ".", **deletions})

        def parse_number(text: str) -> float:
            if re.search(rf"[{thousands_mark}](?!\d{{3}}(\D|$))", text):
                raise ValueError
            if text.lower() in _MINUS_INFINITY_VALUES:
                return -np.inf
            return np.nan if text.lower() in _MISSING_VALUES else float(text.translate(translation))

        return self.parse_column(name, parse_number, "a number")

    def parse_times(self, name: str) -> Numbers:
        """Return Unix seconds, or NaN for missing values. A time with no offset is UTC.

        Cells are ISO 8601, Unix time, or localized dates with one field order in the column.
        """
        try:
            return self.parse_column(name, parse_iso_or_unix, TIME_FORMAT_HINT)
        except InputError:
            texts = self.get_texts(name)
        day_first = infer_day_first(texts)

        def parse_time(text: str) -> float:
            try:
                return parse_iso_or_unix(text)
            except ValueError:
                return parse_localized_time(text, bool(day_first))

        times = self.parse_column(name, parse_time, TIME_FORMAT_HINT)
        if day_first is None and (text := next(filter(is_date_order_ambiguous, texts), None)):
            message = f"{name} is {text!r}: day or month first? Write year-month-day"
            raise self.create_error(texts.index(text), message)
        return times

    def _iterate_cells(self, name: str) -> Iterator[str]:
        if name not in self.column_names:
            present = ", ".join(filter(None, self.column_names))[:200]
            raise InputError(f"row {self.header_row}: no column {name}; there are {present}")
        if self.column_names.count(name) > 1:
            raise InputError(f"two columns are called {name}")
        column_index = self.column_names.index(name)
        cells = chain.from_iterable(marshal.loads(block[column_index]) for block in self.blocks)
        return map(str.strip, cells)

    def _infer_decimal_mark(self, name: str, max_magnitude: float) -> str:
        texts = self.get_texts(name)
        with_comma = [text for text in texts if "," in text]
        point_count = sum("." in text and "," not in text for text in texts)
        if not all(re.fullmatch(r"\D?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text) for text in with_comma):
            return "." if point_count > len(with_comma) else ","
        if not with_comma or any("." in text for text in texts):
            return "."
        if self.separator != ";" and max_magnitude > 1000:
            message = f"{name} is {with_comma[0]!r}: decimals or thousands? Write it with no comma"
            raise self.create_error(texts.index(with_comma[0]), message)
        return ","


def factorize(values: Iterable[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """Return the distinct values in order of appearance, and each value's index among them."""
    indices: dict[Any, int] = defaultdict(count().__next__)
    items = values.tolist() if isinstance(values, np.ndarray) else values
    codes = np.fromiter(map(indices.__getitem__, items), np.intp)
    return list(indices), codes


def parse_iso_or_unix(text: str) -> float:
    """Return the Unix seconds of one cell, or NaN for a missing value."""
    return np.nan if text.lower() in _MISSING_VALUES else parse_standard_time(text)


def normalize_column_name(title: str, aliases: Mapping[str, str]) -> str:
    """Convert a title such as "RSS (dB)" to "rss_db", and apply `aliases`."""
    name = re.sub(r"\W+", "_", title.lower()).strip("_")
    return aliases.get(name, name)


def read_csv(
    stream: BinaryIO, known_columns: Collection[str], aliases: Mapping[str, str]
) -> CsvTable:
    """Read and close `stream`. The header and separator are those with most `known_columns`.

    Bytes that are not UTF-8 become escapes, so distinct names in a legacy encoding stay distinct.
    """
    with open_text(stream, "backslashreplace") as lines:
        return _read_lines(lines, known_columns, aliases)


def _read_lines(
    lines: Iterator[str], known_columns: Collection[str], aliases: Mapping[str, str]
) -> CsvTable:
    head = list(islice(lines, MAX_TITLE_LINES))
    if not "".join(head).strip():
        raise InputError("the file is empty")
    if "\0" in "".join(head[:3]):
        raise InputError("this is not UTF-8 text; save it as CSV (UTF-8)")

    def split_header(line_index: int, separator: str) -> list[str]:
        titles = next(csv.reader([head[line_index][:9999]], delimiter=separator), [])
        return [normalize_column_name(title, aliases) for title in titles]

    def score_header(candidate: tuple[int, str]) -> float:
        # A title line may mention the columns, so a space is the separator of last resort.
        match_count = len(set(known_columns).intersection(split_header(*candidate)))
        return match_count / (2 if candidate[1] == " " else 1)

    header_index, separator = max(product(range(len(head)), ",;\t| "), key=score_header)
    names, row_numbers = split_header(header_index, separator), array("q")
    table_lines = chain(head[header_index:], lines)
    reader = csv.reader(table_lines, delimiter=separator, skipinitialspace=True)

    def iterate_records() -> Iterator[list[str]]:
        header = next(reader, [])
        for values in reader:
            if len(values) != len(names) or not values[0] or values == header:
                is_comment = values and values[0].startswith("#") and len(values) < len(names)
                if is_comment or values == header or not "".join(values).strip():
                    continue
                if "".join(values[len(names) :]).strip():
                    raise csv.Error(f"{len(values)} values under {len(names)} column names")
                values += [""] * (len(names) - len(values))
            row_numbers.append(header_index + reader.line_num)
            yield values

    records, blocks = iterate_records(), []
    try:
        while block := list(islice(records, _BLOCK_ROW_COUNT)):
            blocks.append([marshal.dumps(column) for column in zip(*block, strict=False)])
    except csv.Error as error:
        raise InputError(f"row {header_index + reader.line_num}: {error}") from error
    return CsvTable(names, row_numbers, blocks, separator, header_row=header_index + 1)
