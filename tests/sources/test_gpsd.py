import json
import socket
from contextlib import closing
from itertools import cycle

import pytest

from jamedge.core.errors import InputError
from jamedge.formats import Decoder
from jamedge.sources.live import open_live
from tests.sources.receivers import (
    GpsdService,
    read_until,
    run_repeatedly,
    send_bytewise,
    serve_tcp,
    simulate_recording,
)

pytestmark = pytest.mark.usefixtures("short_retry_delays")


def test_raw_mode_forwards_receiver_bytes_with_agc_and_other_clients_get_json(port, tmp_path):
    bursts, decoder = cycle(simulate_recording(30)), Decoder()
    with (
        GpsdService(tmp_path, port) as gpsd,
        run_repeatedly(lambda: (port.read(), port.write(next(bursts)))),
        socket.create_connection(("127.0.0.1", gpsd.port)) as other_client,
        closing(open_live(gpsd.url)) as chunks,
    ):
        other_client.sendall(b'?WATCH={"enable":true,"json":true};')
        data = read_until(chunks, lambda data: len(data) > 20_000)
        assert any(json.loads(line)["class"] == "TPV" for line in other_client.makefile())
        with pytest.raises(InputError, match="gpsd has no receiver /dev/ttyUSB9"):
            next(open_live(f"{gpsd.url}/dev/ttyUSB9"))
    epochs = decoder.feed(data)
    assert (decoder.format, decoder.skipped_bytes) == ("ubx", 0)
    assert epochs[-1].agc
    assert b'"class"' not in data


def test_response_split_across_reads_is_removed_from_stream():
    burst = simulate_recording(1)[0] + b"{"
    devices = b'{"class":"DEVICES","devices":[{"path":"/dev/pps0"},{"path":"/dev/ttyS0"}]}\r\n'
    requests = []

    def serve_gpsd(connection):
        requests.append(connection.recv(99))
        connection.sendall(devices)
        requests.append(connection.recv(99))
        connection.sendall(burst)
        send_bytewise(connection, b'{"class":"DEVICE","path":"/dev/ttyS0","bps":9600}\r\n', 0.001)
        connection.sendall(burst + b"end")

    with (
        serve_tcp(serve_gpsd) as port_number,
        closing(open_live(f"gpsd://127.0.0.1:{port_number}")) as chunks,
    ):
        assert read_until(chunks, lambda data: data.endswith(b"end")) == burst * 2 + b"end"
    assert requests[1] == b'?WATCH={"enable":true,"raw":2,"device":"/dev/ttyS0"};\n'
