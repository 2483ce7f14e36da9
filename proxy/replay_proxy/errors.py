"""How the proxy reports trouble: to its caller, and to a client of the API."""

import json
import os
import socket

from replay_proxy.messages import Response

_ERROR_TYPES = {400: "invalid_request_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}


class ProxyError(Exception):
    """The proxy cannot start as it was set up. The message names the cause and the next step."""


def error_response(status: int, message: str) -> Response:
    """An error in the API's shape, which clients print and do not retry."""
    error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": f"replay: {message}"}
    headers = {"content-type": "application/json", "x-should-retry": "false"}
    return Response(status, headers, json.dumps({"type": "error", "error": error}).encode())


def reason_for(error: BaseException) -> str:
    """The cause in the system's words, without the numbers and tuples that Python adds."""
    if isinstance(error, socket.gaierror):
        return "unknown host"
    if isinstance(error, OSError) and type(error).__module__ == "builtins" and error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or type(error).__name__
