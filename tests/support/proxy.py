"""An HTTP proxy on loopback that leads every request to one scripted API."""

import re
import socket
import threading
from contextlib import contextmanager, suppress

ABSOLUTE = re.compile(rb"^([A-Z]+) http://[^/]+(/\S* HTTP/1.1\r\n)")


@contextmanager
def proxy_to(api):
    """Gives the variable that names the proxy, and the first line of each request that it got."""
    listener, lines = socket.create_server(("127.0.0.1", 0)), []

    def forwarded(data):
        if found := ABSOLUTE.match(data):
            lines.append(found[0].decode())
        return ABSOLUTE.sub(rb"\1 \2", data)

    def pump(inlet, outlet, rewrite):
        with suppress(OSError):
            while data := inlet.recv(65536):
                outlet.sendall(rewrite(data))

    def accept():
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                if client.recv(8, socket.MSG_PEEK) == b"CONNECT ":
                    with client.makefile("rb") as head:
                        lines.append(head.readline().decode())
                        while head.readline().strip():
                            pass
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                upstream = socket.create_connection(api.server_address)
                for ends in (upstream, client, bytes), (client, upstream, forwarded):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield {"HTTP_PROXY": f"http://127.0.0.1:{listener.getsockname()[1]}"}, lines
