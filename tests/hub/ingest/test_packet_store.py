import random
from collections import Counter

import cbor2

from jamedge.hub.ingest.rate_limiter import RateLimiter
from jamedge.hub.storage import registry
from jamedge.report import packet
from jamedge.report.ack import Outcome, read_ack
from tests.hub.fleet import create_report, offset_position


def sign_items(key, *items):
    message = cbor2.dumps([*items, bytes(8)])[:-8]
    return message + packet.compute_tag(message, key)


def test_replay_is_stored_once_and_acknowledged_again(any_fleet):
    fleet = any_fleet
    packets = fleet.create_packets(
        "north", [create_report(fleet.now_s - second) for second in range(300)]
    )
    for _ in range(2):
        ack = b"".join(result.receipt for result in fleet.store_packets(packets + packets))
        assert read_ack(ack, packets, fleet.get_enrolment("north").key) == dict.fromkeys(
            packets, Outcome.STORED
        )
    assert len(fleet.get_reports()) == 300
    assert (fleet.get_counters()["stored"], fleet.get_counters()["repeated"]) == (300, 900)


def test_same_sequence_with_other_boot_id_is_stored(fleet):
    first = create_report(fleet.now_s)
    fleet.store_packets(fleet.sign_reports("north", [first, first._replace(boot_id=2**40 - 1)]))
    assert len(fleet.get_reports()) == 2


def test_highest_revision_is_kept_in_any_order(any_fleet):
    fleet = any_fleet
    old = create_report(fleet.now_s)
    new = create_report(fleet.now_s, offset_position(0, 100), revision=1)
    for name, uploads in {"a": [[old], [new]], "b": [[new], [old]], "c": [[new, old]]}.items():
        for reports in uploads:
            fleet.store_packets(fleet.sign_reports(name, reports))
    assert [(row["revision"], row["lat"]) for row in fleet.get_reports()] == [
        (1, round(new.lat, 6))
    ] * 3
    assert (fleet.get_counters()["stored"], fleet.get_counters()["revised"]) == (3, 1)


def test_invalid_packets_are_refused_and_counted_and_valid_one_is_stored(any_fleet):
    fleet = any_fleet
    reports = [create_report(fleet.now_s)]
    enrolment = fleet.get_enrolment("north")
    (valid,) = fleet.sign_reports("north", reports)

    invalid = [
        ("forged", packet.encode(reports, enrolment.device_id, b"another key")[0]),
        ("forged", packet.encode(reports, enrolment.device_id, b"")[0]),
        ("forged", valid[:5] + bytes([valid[5] ^ 1]) + valid[6:]),
        ("unknown", packet.encode(reports, 2**32 - 1, enrolment.key)[0]),
        ("unsigned", packet.encode(reports, "north")[0]),
        ("revoked", fleet.sign_reports("revoked", reports)[0]),
        ("malformed", sign_items(enrolment.key, 1, enrolment.device_id, bytes(5), 1, 2)),
        ("too_new", sign_items(enrolment.key, 2, enrolment.device_id, bytes(5), 1, 2)),
    ]
    registry.revoke_device(fleet.database, "revoked")
    packets = [encoded for _, encoded in invalid] + [valid]
    results = fleet.store_packets(packets)
    expected_reasons = [reason for reason, _ in invalid] + [None]
    assert [result.refusal_reason for result in results] == expected_reasons
    outcomes = read_ack(
        b"".join(result.receipt for result in results[3:]), packets[3:], enrolment.key
    )
    expected_outcomes = [Outcome.DENIED] * 3 + [Outcome.REFUSED] * 2 + [Outcome.STORED]
    assert list(outcomes.values()) == expected_outcomes
    assert len(fleet.get_reports()) == 1
    refused = {reason: count for reason, count in fleet.get_counters()["refused"].items() if count}
    assert refused == {reason: 3 if reason == "forged" else 1 for reason, _ in invalid}


def test_rate_limited_device_does_not_defer_other_device(fleet):
    fast_packets = fleet.create_packets("fast", [create_report(fleet.now_s)] * 1024)
    slow_packets = fleet.create_packets("slow", [create_report(fleet.now_s)])
    results = fleet.store_packets(
        fast_packets + slow_packets, rate_limiter=RateLimiter(tokens_per_s=1, burst_s=300)
    )
    stored, later = Outcome.STORED, Outcome.LATER
    assert [result.outcome for result in results] == [stored, stored, later, later, stored]
    assert len(fleet.get_reports()) == 513


def test_signed_packets_with_extreme_values_do_not_break_storage_or_localizer(any_fleet):
    fleet, rng = any_fleet, random.Random(0)
    enrolment = fleet.get_enrolment("broken")
    typical_values = [1, fleet.now_s, 48_000_000, 11_000_000, 40, 0, 10, 4, 0]
    extreme_values = [None, 0, -1, 23, 255, 256, -256]
    extreme_values += [90_000_000, -180_000_000, 2**32 - 1, -(2**32)]
    packets = []
    for index in range(400):
        values = [
            rng.choice(extreme_values) if rng.random() < 0.15 else value for value in typical_values
        ]
        next_values = [1, 1, *rng.choices(extreme_values, k=2), *typical_values[4:]]
        body = values + next_values * rng.randrange(4)
        if index % 4 == 0:  # a heartbeat
            body = [rng.choices(extreme_values[1:5] + extreme_values[-2:-1], k=6)]
        packets.append(
            sign_items(enrolment.key, 1, enrolment.device_id, (index % 100).to_bytes(5), *body)
        )
    outcomes = Counter(result.outcome for result in fleet.store_packets(packets))
    assert min(outcomes[Outcome.STORED], outcomes[Outcome.REFUSED]) > 50
    assert "failed" not in {incident["jammers"][0]["status"] for incident in fleet.get_incidents()}
    assert len(fleet.get_reports()) == fleet.get_counters()["stored"]
    assert fleet.get_devices()["broken"]["flagged"] > 10
