"""Reading TOML settings, with errors that name the key and never show a value."""

import re
import tomllib
from collections.abc import Collection
from typing import Any, TypeVar

from jamedge.core.errors import InputError

T = TypeVar("T")

_TYPE_NAMES = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    dict: "a table",
}


def parse_toml(text: str) -> dict[str, Any]:
    """Parse `text`, or raise `InputError` with the key and a hint at the likely mistake."""
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("the settings are nested too deeply") from None
    except ValueError as error:
        location = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(location[1]) - 1] if location else text.rstrip().split("\n")[-1]
        key = re.match(r"\s*([\w.-]+)\s*[=:]", line)
        hint = "; text goes in quotes" if key and '"' not in line else ""
        if not line.isascii():
            hint = "; retype any curly quotes or no-break spaces"
        raise InputError(f"{key[1] + ': ' if key else ''}{error}{hint}") from None


class TomlTable:
    """One TOML table, which may hold only `known_keys`."""

    def __init__(self, values: dict[str, Any], known_keys: Collection[str], name: str = "") -> None:
        self.values = values
        self._prefix = f"{name}." if name else ""
        for key in values:
            if key not in known_keys:
                from difflib import get_close_matches

                matches = get_close_matches(key.lower(), known_keys, 1)
                all_keys = f"the keys are {', '.join(known_keys)}"
                hint = f"did you mean {matches[0]}?" if matches else all_keys
                raise self.create_error(repr(key)[1:-1], f"is not a setting; {hint}")

    def create_error(self, key: str, message: str) -> InputError:
        return InputError(f"{self._prefix}{key} {message}")

    def get_optional(self, key: str, value_type: type[T]) -> T | None:
        value = self.values.get(key)
        if value_type is float and type(value) is int and abs(value) < 2**63:
            value = float(value)
        if value is not None and type(value) is not value_type:
            raise self.create_error(key, f"must be {_TYPE_NAMES[value_type]}")
        return value

    def get_required(self, key: str, value_type: type[T]) -> T:
        value = self.get_optional(key, value_type)
        if value is None:
            raise self.create_error(key, "is missing")
        return value

    def get_number(self, key: str, default: T, minimum: float, maximum: float) -> T:
        """Return a number of the same type as `default`, from `minimum` to `maximum`."""
        value: Any = self.get_optional(key, type(default))
        if value is not None and not minimum <= value <= maximum:
            raise self.create_error(key, f"must be {minimum} to {maximum}")
        return default if value is None else value
