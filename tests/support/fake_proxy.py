"""A company's proxy. It reaches only the loopback ports that it is given, whatever host is asked for."""

import asyncio
from contextlib import closing
from urllib.parse import urlsplit

from support.loopback import LoopbackServer


class FakeProxy(LoopbackServer):
    """`ports` maps a host to a loopback port. `heads` holds the head of each request, in lower case."""

    def __init__(self, ports=None):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.ports = ports or {}
        self.heads = []

    async def handle(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        self.heads.append(head.decode().lower())
        method, target, _ = head.decode().split(" ", 2)
        host = urlsplit(f"//{target}" if method == "CONNECT" else target).hostname
        if host not in self.ports:
            writer.write(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n")
            return
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", self.ports[host])
        with closing(server_writer):
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                server_writer.write(head)
            await asyncio.gather(_copy(reader, server_writer), _copy(server_reader, writer))


async def _copy(reader, writer):
    with closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
