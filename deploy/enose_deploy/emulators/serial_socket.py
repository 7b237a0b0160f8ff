"""The emulated Pico's serial port, as a socket that only this computer can reach."""

import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from enose_deploy.emulators.pico import Pico

NAP_S = 0.05


@contextmanager
def serial_socket(pico: Pico) -> Iterator[str]:
    """Yield a name for `--port` or mpremote. The Pico runs, in a thread, while one is connected.

    Make no other call on `pico` inside the block.
    """
    stop = threading.Event()

    def relay(client: socket.socket) -> None:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not stop.is_set():
            if select.select([client], [], [], NAP_S if pico.idle else 0)[0]:
                if not (received := client.recv(4096)):
                    return
                pico.input += received
            pico.step()
            if pico.output:
                client.sendall(pico.output)
                pico.output.clear()

    def serve() -> None:
        while not stop.is_set():
            if select.select([server], [], [], NAP_S)[0]:
                with server.accept()[0] as client, suppress(ConnectionError):
                    relay(client)

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield f"socket://127.0.0.1:{server.getsockname()[1]}"
        finally:
            stop.set()
            thread.join()
