"""Passes requests on for the serving listener: to loopback services, to allowed hosts, and to an upstream."""

from base64 import b64encode
from collections.abc import AsyncIterator

from aiohttp import (
    ClientConnectorError,
    ClientError,
    ClientResponse,
    ClientSession,
    ClientTimeout,
    DummyCookieJar,
    TCPConnector,
)
from aiohttp.typedefs import LooseHeaders
from aiohttp.web_request import BaseRequest
from aiohttp.web_response import StreamResponse
from yarl import URL

from replay_proxy.addresses import Address
from replay_proxy.bodies import HOP_HEADERS, MAX_BODY_BYTES, Decoder, plain_headers, readable_encodings
from replay_proxy.errors import error_response, reason_for
from replay_proxy.messages import Request, Response
from replay_proxy.routes import Outbound
from replay_proxy.tunnels import CONNECT_SECONDS, client_context


class Forwarder:
    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound
        self._session: ClientSession | None = None

    async def forward(self, incoming: BaseRequest, target: Address, path: str) -> StreamResponse | Response:
        """The answer, already sent, or an error that is still to be sent."""
        headers = [pair for pair in incoming.headers.items() if pair[0].lower() not in {*HOP_HEADERS, "expect"}]
        try:
            body = incoming.content if incoming.body_exists else None
            answer = await self._send(incoming.method, target, f"{target}{path}", headers, body)
        except (ClientError, OSError) as error:
            return _unreachable(target, error)
        async with answer:
            kept = [pair for pair in answer.headers.items() if pair[0].lower() not in HOP_HEADERS]
            outgoing = StreamResponse(status=answer.status, reason=answer.reason, headers=kept)
            try:
                await outgoing.prepare(incoming)
                async for chunk in answer.content.iter_any():
                    await outgoing.write(chunk)
            except (ClientError, OSError):
                if incoming.transport is not None:
                    incoming.transport.close()  # so that the client sees the answer as cut too
        return outgoing

    async def fetch(self, request: Request, upstream: Address) -> Response:
        """The upstream's answer to an intercepted request, decoded as it streams."""
        headers = {name: value for name, value in request.headers.items() if name not in ("host", "expect")}
        headers["accept-encoding"] = readable_encodings(headers.get("accept-encoding", ""))
        if upstream.credentials:
            headers.setdefault("authorization", f"Basic {b64encode(upstream.credentials.encode()).decode()}")
        url = f"{upstream.scheme}://{upstream.authority}{upstream.prefix}{request.path}"
        try:
            answer = await self._send(request.method, upstream, url, headers, request.body or None)
        except (ClientError, OSError) as error:
            return _unreachable(upstream, error)

        async def pieces() -> AsyncIterator[bytes]:
            decoder = Decoder(answer.headers.get("content-encoding", ""), MAX_BODY_BYTES)
            async with answer:
                async for chunk in answer.content.iter_any():
                    if decoded := decoder.feed(chunk):
                        yield decoded

        return Response(answer.status, plain_headers(answer.headers.items()), pieces())

    async def _send(
        self, method: str, target: Address, url: str, headers: LooseHeaders, body: object
    ) -> ClientResponse:
        proxy = self._outbound.proxy_for(target)
        return await self._open_session().request(
            method,
            URL(url, encoded=True),
            headers=headers,
            data=body,
            allow_redirects=False,
            proxy=_with_credentials(proxy) if proxy else None,
        )

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def _open_session(self) -> ClientSession:
        if self._session is None:
            self._session = ClientSession(
                connector=TCPConnector(limit=0, force_close=True, ssl=client_context(self._outbound)),
                timeout=ClientTimeout(sock_connect=CONNECT_SECONDS),
                cookie_jar=DummyCookieJar(),
                auto_decompress=False,
                skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            )
        return self._session


def _with_credentials(proxy: Address) -> URL:
    user, _, password = proxy.credentials.partition(":")
    return URL(str(proxy)).with_user(user).with_password(password) if user else URL(str(proxy))


def _unreachable(target: Address, error: Exception) -> Response:
    cause = error.os_error if isinstance(error, ClientConnectorError) else error
    return error_response(502, f"cannot reach {target.endpoint}: {reason_for(cause)}.")
