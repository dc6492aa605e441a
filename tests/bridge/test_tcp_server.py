import socket
import threading

from jamedge.bridge import tcp_server
from jamedge.formats.bridge import Hello
from jamedge.formats.bridge.protocol import WELCOME
from tests.bridge.support import (
    TOKEN,
    BridgeProcess,
    compute_states_in_process,
    decode_errors,
    decode_states,
    encode_messages,
    read_until,
    simulate_epochs,
)


def test_concurrent_clients_each_get_their_own_verdicts(tmp_path):
    recordings = [simulate_epochs(seed, start=1.7e9 + 1000 * seed)[5 * seed :] for seed in range(4)]
    with BridgeProcess(tmp_path) as bridge:
        connections = [bridge.connect() for _ in recordings]
        for second in range(len(recordings[0])):
            for connection, epochs in zip(connections, recordings, strict=True):
                connection.sendall(encode_messages(*epochs[second : second + 1]))
        actual = [
            decode_states(bridge.exchange_bytes(b"", connection)) for connection in connections
        ]
    assert actual == [compute_states_in_process(tmp_path, *epochs) for epochs in recordings]
    assert list(map(len, actual)) == [80, 75, 70, 65]


def test_excess_client_is_rejected_and_unauthenticated_client_times_out(host, monkeypatch):
    monkeypatch.setattr(tcp_server, "MAX_CLIENTS", 1)
    server = tcp_server.TcpServer(host, port=0, token=TOKEN)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def open_connection():
        return socket.create_connection(("127.0.0.1", server.port), timeout=60)

    with open_connection() as first_client:
        first_client.sendall(encode_messages(Hello(token=TOKEN)))
        read_until(lambda: first_client.recv(99), WELCOME)
        with open_connection() as excess_client:
            errors = decode_errors(excess_client.recv(99))
            assert errors == ["the bridge is at its limit of 1 clients"]
        first_client.shutdown(socket.SHUT_WR)
        assert first_client.recv(99) == b""
    monkeypatch.setattr(tcp_server, "HELLO_TIMEOUT_S", 0.2)
    with open_connection() as unauthenticated_client:
        assert unauthenticated_client.recv(99) == b""
