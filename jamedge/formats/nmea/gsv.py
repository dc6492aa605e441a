"""C/N0 from NMEA GSV sentences, which come in groups and list four satellites each."""

from functools import lru_cache
from itertools import pairwise

from jamedge.core.epoch import MAX_CN0_DBHZ, Signals
from jamedge.formats.signal_ids import (
    DEFAULT_SIGNALS,
    NO_KEY,
    build_signals,
    find_satellite,
    pack_rinex_key,
    parse_signal_table,
)
from jamedge.formats.stream.epoch_assembler import MAX_SIGNAL_MESSAGES, EpochAssembler
from jamedge.formats.stream.message_cache import MessageCache
from jamedge.formats.stream.source_selector import Cn0Source
from jamedge.formats.stream.time_resolver import UTC_CLOCK

# NMEA 4.11 signal IDs. 0, or none, selects the system's default signal.
SIGNAL_IDS = {
    "G": parse_signal_table("1:1C 2:1P 3:1M 4:2W 5:2S 6:2L 7:5I 8:5Q 9:1L"),
    "R": parse_signal_table("1:1C 2:1P 3:2C 4:2P"),
    "E": parse_signal_table("1:5Q 2:7Q 3:8Q 4:6A 5:6C 6:1A 7:1C"),
    "C": parse_signal_table("1:2I 2:2Q 3:1P 4:1L 5:5P 6:7D 7:8P 8:6I 9:6Q 10:6P 11:7I 12:7Q"),
    "J": parse_signal_table("1:1C 2:1S 3:1L 4:1Z 5:2S 6:2L 7:5I 8:5Q 9:6S 10:6E"),
    "S": parse_signal_table("1:1C 7:5I 8:5Q"),
    "I": parse_signal_table("1:5A 3:5B 5:1P"),
}
_TALKERS = {b"GL": "R", b"GA": "E", b"GB": "C", b"BD": "C", b"GQ": "J", b"QZ": "J", b"GI": "I"}
_SYSTEM_IDS = {b"1": b"GP", b"2": b"GL", b"3": b"GA", b"4": b"GB", b"5": b"GQ", b"6": b"GI"}
# Under GP, GN and PQ the satellite number determines the system.
_SATELLITE_RANGES = (
    (1, 32, "G", 0),
    (33, 64, "S", 87),
    (65, 99, "R", -64),
    (120, 158, "S", 0),
    (183, 200, "J", 0),
    (201, 263, "C", -200),
    (301, 336, "E", -300),
    (401, 463, "C", -400),
)
_MAX_BEIDOU_2_PRN = 18

_SentenceId = tuple[bytes, bytes, int]  # talker, signal ID, sentence number
_Sentence = tuple[_SentenceId, int, list[bytes]]  # with the group size and the fields


@lru_cache(maxsize=1024)
def pack_satellite_key(talker: bytes, signal_id: bytes, number: bytes) -> int:
    """Return the signal key for the fields of a GSV sentence, or `NO_KEY`."""
    try:
        prn, signal = int(number), int(signal_id or b"0", 16)
    except ValueError:  # a GLONASS satellite has no number until its slot is decoded
        return NO_KEY
    system = _TALKERS.get(talker)
    if system is None or (system == "R" and prn > 64):
        system, prn = find_satellite(prn, _SATELLITE_RANGES)
    elif system in "EC":
        prn %= 100
    if system == "C" and signal == 3 and prn <= _MAX_BEIDOU_2_PRN:
        signal = 11  # u-blox in NMEA 4.10 means B2I; these satellites have no B1C
    signal_names = SIGNAL_IDS.get(system, {})
    return pack_rinex_key(
        system, prn, signal_names.get(signal, "") if signal else DEFAULT_SIGNALS.get(system, "")
    )


# A lookup is faster than float(). It excludes blanks, 0, and the 99 that some send for "none".
_INTEGER_CN0_DBHZ = {
    template % cn0: float(cn0)
    for cn0 in range(1, int(MAX_CN0_DBHZ) + 1)
    for template in (b"%d", b"%02d")
}


class GsvParser:
    """Collects the GSV sentences of each cycle, and replaces lost ones from a cache."""

    def __init__(self, assembler: EpochAssembler) -> None:
        self._assembler = assembler
        self._source = Cn0Source(
            "GSV", format="nmea", clock=UTC_CLOCK, decode_signals=self._decode_signals
        )
        self._message_cache: MessageCache[_SentenceId, _Sentence] = MessageCache()
        self._sentence_ids: set[_SentenceId] = set()
        self._talkers: set[bytes] = set()

    def handle_sentence(self, fields: list[bytes]) -> None:
        """Add a sentence to the current cycle. A repeated sentence starts a new cycle."""
        sentence_count, number = int(fields[1]), int(fields[2])
        talker, trailing_count = fields[0][:2], len(fields) % 4
        signal_id = (
            fields[-trailing_count]
            if trailing_count == 1 or (trailing_count == 2 and talker == b"PQ")
            else b""
        )
        if trailing_count == 2 and talker == b"PQ":  # Quectel adds the system after the signal
            talker = _SYSTEM_IDS.get(fields[-1], talker)
        sentence_id, assembler = (talker, signal_id[:2], number), self._assembler
        if not assembler.get_signal_messages(self._source):
            self._sentence_ids.clear()
        elif sentence_id in self._sentence_ids or len(self._sentence_ids) == MAX_SIGNAL_MESSAGES:
            assembler.end_cycle()
            self._sentence_ids.clear()
        self._sentence_ids.add(sentence_id)
        assembler.add_signal_message(self._source, (sentence_id, sentence_count, fields))
        assembler.is_group_incomplete = number < sentence_count
        assembler.end_message(None if number < sentence_count else sentence_id[:2])

    def _decode_signals(self, sentences: list[_Sentence], is_corrupt: bool) -> Signals:
        sentence_counts = {
            sentence_id[:2]: sentence_count for sentence_id, sentence_count, _ in sentences
        }
        talkers, previous_talkers = {talker for talker, _ in sentence_counts}, self._talkers
        self._talkers = talkers
        # Some receivers send only one system in each epoch.
        is_alternating = bool(previous_talkers) and talkers.isdisjoint(previous_talkers)
        completed = self._message_cache.fill_missing_messages(
            {sentence[0]: sentence for sentence in sentences},
            is_alternating or _is_incomplete(sentences),
            is_corrupt,
            is_obsolete=lambda key: key[2] > sentence_counts.get(key[:2], key[2]),
        )
        cn0_dbhz: dict[int, float] = {}
        for (talker, signal_id, _), _, fields in completed:
            for index in range(7, len(fields), 4):
                if (text := fields[index]) and (
                    cn0 := _INTEGER_CN0_DBHZ.get(text) or _parse_decimal_cn0(text)
                ):
                    cn0_dbhz[pack_satellite_key(talker, signal_id, fields[index - 3])] = cn0
        cn0_dbhz.pop(NO_KEY, None)
        return build_signals(cn0_dbhz)


def _parse_decimal_cn0(text: bytes) -> float:
    try:
        return cn0 if 0 < (cn0 := float(text)) <= MAX_CN0_DBHZ else 0.0
    except ValueError:
        return 0.0


def _is_incomplete(sentences: list[_Sentence]) -> bool:
    """Return whether a sentence is missing. Phones number one group across signal IDs."""
    sentinel: _Sentence = ((b"", b"", 1), 1, [])
    pairs = pairwise([sentinel, *sentences, sentinel])
    return any(
        next_id[2] > 1
        if sentence_id[2] >= sentence_count
        else next_id[0] != sentence_id[0] or next_id[2] != sentence_id[2] + 1
        for (sentence_id, sentence_count, _), (next_id, _, _) in pairs
    )
