from tests.formats.messages import NOON_UNIX_S, build_rawx, decode_stream, get_cn0_by_signal


def test_rawx_omits_untracked_and_unnumbered_signals():
    rows = [(0, 5, 3, 40), (1, 131, 0, 41), (3, 7, 0, 42), (6, 255, 0, 43), (2, 9, 0, 0)]
    (epoch,), _ = decode_stream(build_rawx(0, rows))
    assert get_cn0_by_signal(epoch) == {("G05", "L2"): 40, ("S31", "L1"): 41, ("C07", "B1"): 42}
    assert epoch.time == NOON_UNIX_S
