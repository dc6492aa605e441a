"""Extraction of the packet from a LoRaWAN server's webhook message."""

import base64
import json

from jamedge.core.errors import InputError


def extract_packet(body: bytes) -> bytes | None:
    """Return the payload of a message from The Things Stack or ChirpStack.

    Returns:
        None for a message without a payload, such as a join.

    Raises:
        InputError: `body` is not a JSON object, or its payload is not base64.
    """
    try:
        match json.loads(body):
            case {"uplink_message": {"frm_payload": str(text)}} | {"data": str(text)}:
                return base64.b64decode(text, validate=True) or None
            case dict():
                return None
    except (ValueError, RecursionError):
        pass
    raise InputError("not a JSON message with a base64 payload; set the webhook's format to JSON")
