from tests.formats.messages import L1_ROWS, build_nmea, build_rawx, decode_g05_cn0, decode_stream


def test_leading_comments_or_partial_frame_are_skipped():
    frames = build_rawx(0, L1_ROWS) + build_rawx(1, L1_ROWS)
    comments = b"# gpsd saw " + build_nmea("GPGSV,1,1,01,05,,,20") + b"#\n"
    assert (
        decode_g05_cn0(comments + frames)
        == decode_g05_cn0(build_rawx(9, L1_ROWS)[11:] + frames)
        == [40, 40]
    )
    assert decode_stream(comments + frames)[1].skipped_bytes == 0
