import numpy as np
from jamedge_export.metrics import DetectionCounts, find_alarms


def parse_mask(text, true_letters="J"):
    return np.array([letter in true_letters for letter in text])


def test_alarms_under_ten_seconds_apart_are_merged():
    predicted = parse_mask("JJ" + "." * 9 + "J" + "." * 10 + "J")
    assert find_alarms(predicted).tolist() == [[0, 12], [22, 23]]


def test_scores_match_a_worked_example():
    truth, predicted = (
        "..JJJJ............??............JJ..",
        "....JJJ...........J...........J.....",
    )
    jammed, scored = parse_mask(truth), ~parse_mask(truth, "?")
    counts = DetectionCounts.from_predictions(parse_mask(predicted), jammed, scored)
    expected = {"true_positive": 2, "false_positive": 2, "false_negative": 4, "true_negative": 26}
    expected |= {"events": 2, "events_found": 1, "median_delay_s": 2, "false_alarms": 1}
    expected |= {"f1": 0.4, "accuracy_off_edges": 24 / 26, "false_alarms_per_hour": 3600 / 28}
    assert counts.compute_scores().items() >= expected.items()
