from jamedge.formats.text_field import decode_null_terminated, decode_text_field


def test_invalid_bytes_become_replacement_characters():
    assert decode_text_field(b"Pixel \xc3\xa9") == "Pixel \ufffd\ufffd"
    assert decode_text_field(b"\xef\xbb\xbfBod\xc3\xb8 \xff", "utf-8-sig") == "Bodø \ufffd"


def test_null_terminated_field_ends_at_first_null_byte():
    assert decode_null_terminated(b"ZED-F9P\0\xffpadding\0") == "ZED-F9P"
