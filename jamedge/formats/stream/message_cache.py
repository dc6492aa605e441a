"""Substitution of lost GSV and MSM messages, so that corruption does not resemble jamming."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Message = TypeVar("Message")

# The number of epochs for which the last copy replaces a missing message. Without evidence of
# loss it is 0, because a receiver omits the messages of signals that it no longer tracks.
_MAX_AGE_IF_INCOMPLETE, _MAX_AGE_IF_CORRUPT = 8, 2
# A detected loss applies for this many epochs, because the next loss may be undetectable.
_LOSS_WINDOW_EPOCHS = 4


class MessageCache(Generic[Key, Message]):
    """The last copy of each message of a C/N0 source that needs several for one epoch."""

    def __init__(self) -> None:
        self._entries: dict[Key, tuple[int, Message]] = {}  # each with its epoch index
        self._epoch_index = 0
        self._last_incomplete_index = -_LOSS_WINDOW_EPOCHS

    def fill_missing_messages(
        self,
        received: dict[Key, Message],
        is_incomplete: bool,
        is_corrupt: bool,
        is_obsolete: Callable[[Key], bool] = lambda key: False,
    ) -> list[Message]:
        """Return the cached replacements and then the `received` messages, oldest first.

        Args:
            received: The messages of this epoch.
            is_incomplete: A message of this epoch is known to be missing.
            is_corrupt: Bytes were skipped during this epoch.
            is_obsolete: Returns whether a cached message is no longer part of an epoch.
        """
        index = self._epoch_index = self._epoch_index + 1
        if is_incomplete:
            self._last_incomplete_index = index
        if index - self._last_incomplete_index < _LOSS_WINDOW_EPOCHS:
            max_age = _MAX_AGE_IF_INCOMPLETE
        else:
            max_age = _MAX_AGE_IF_CORRUPT if is_corrupt else 0
        cached = self._entries.items() if max_age else ()
        self._entries = {
            key: entry
            for key, entry in cached
            if index - entry[0] <= max_age and key not in received and not is_obsolete(key)
        } | {key: (index, message) for key, message in received.items()}
        return [message for _, message in self._entries.values()]
