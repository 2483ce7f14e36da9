"""The recorder's side towards the upstream: whom it trusts, and what its failures mean."""

import ipaddress
import os
import re
from functools import cached_property
from typing import Any

from mitmproxy import tls
from OpenSSL import SSL

from replay_proxy.routes import Outbound

_ERRNO = re.compile(r"\[Errno (-?\d+)\]")


class UpstreamTls:
    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound

    def start(self, start: tls.TlsData) -> None:
        host = start.conn.sni
        assert host is not None
        connection = SSL.Connection(self._context)
        _expect_host(connection, host)
        connection.set_alpn_protos(list(start.conn.alpn_offers) or [b"h2", b"http/1.1"])
        connection.set_connect_state()
        start.ssl_conn = connection

    @cached_property
    def _context(self) -> SSL.Context:
        context = SSL.Context(SSL.TLS_CLIENT_METHOD)
        context.set_min_proto_version(SSL.TLS1_2_VERSION)
        context.set_verify(SSL.VERIFY_PEER)
        if self._outbound.trusted is not None:
            context.load_verify_locations(os.fsencode(self._outbound.trusted))
        if self._outbound.trusted_folder is not None:
            context.load_verify_locations(None, os.fsencode(self._outbound.trusted_folder))
        return context


def _expect_host(connection: SSL.Connection, host: str) -> None:
    """pyOpenSSL checks the chain but has no public way to check the name, so this asks OpenSSL itself."""
    openssl: Any = vars(SSL)["_lib"]
    parameters = openssl.SSL_get0_param(vars(connection)["_ssl"])
    try:
        packed = ipaddress.ip_address(host).packed
    except ValueError:
        connection.set_tlsext_host_name(host.encode())
        accepted = openssl.X509_VERIFY_PARAM_set1_host(parameters, host.encode(), len(host))
    else:
        accepted = openssl.X509_VERIFY_PARAM_set1_ip(parameters, packed, len(packed))
    if accepted != 1:
        raise ValueError(f"cannot verify a certificate for {host}")


def explain_failure(message: str) -> str:
    """mitmproxy's account of a failed connection, as a sentence for the user."""
    if number := _ERRNO.search(message):
        return (
            "unknown host."
            if int(number[1]) < 0 or "nodename" in message
            else f"{os.strerror(int(number[1])).lower()}."
        )
    if message.lower().startswith("certificate verify failed"):
        cause = message.partition(": ")[2] or message
        return f"its certificate is not trusted ({cause}). Name your company's CA in NODE_EXTRA_CA_CERTS."
    # The rest can quote what the server sent.
    return message.splitlines()[0][:200].rstrip(".") + "." if message else "the connection was closed."
