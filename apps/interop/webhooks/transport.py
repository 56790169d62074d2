"""One POST to an address that a user chose: bounded in time, with no redirect followed and no body read."""

import re
import socket
import ssl
import time
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from ipaddress import ip_address
from threading import Timer
from urllib.parse import SplitResult, urlsplit

from apps.core.errors import InputError

TIME_LIMIT_S = 10.0
PORTS = {"http": 80, "https": 443}
# Most clouds serve their credentials at a link-local address. These two do not.
CLOUD_METADATA = {ip_address("fd00:ec2::254"), ip_address("100.100.100.200")}


def checked_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in PORTS and parts.port != 0 and "@" not in parts.netloc
        is_sound &= bool((parts.hostname or "").encode("idna") and re.fullmatch(r"[!-~]+", url))
    except ValueError:
        is_sound = False
    if not is_sound:
        raise InputError("Give an http or https address in ASCII, without a user name or password.", ["url"])
    _refuse_if_forbidden(str(parts.hostname))
    return parts


def _refuse_if_forbidden(host: str) -> None:
    try:
        address = ip_address(host)
    except ValueError:
        return
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_link_local or address.is_multicast or address.is_unspecified or address in CLOUD_METADATA:
        raise InputError("Link-local, multicast, unspecified and cloud metadata addresses are refused.", ["url"])


def post(url: str, body: bytes, headers: dict[str, str]) -> int:
    """Returns the status. Raises InputError, OSError or HTTPException."""
    parts, deadline = checked_url(url), time.monotonic() + TIME_LIMIT_S
    host, port = str(parts.hostname), parts.port or PORTS[parts.scheme]
    with ExitStack() as stack:
        stream = stack.enter_context(_connect(host, port, deadline))
        # A socket's timeout holds for each read, so a receiver that trickles its answer would never meet it.
        watchdog = Timer(deadline - time.monotonic(), _cut, [stack.enter_context(stream.dup())])
        watchdog.start()
        stack.callback(watchdog.cancel)
        stream.settimeout(TIME_LIMIT_S)
        connection = stack.enter_context(closing(HTTPConnection(host, port)))
        try:
            if parts.scheme == "https":
                stream = ssl.create_default_context().wrap_socket(stream, server_hostname=host)
            connection.sock = stream
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            connection.request("POST", target, body, {"Host": parts.netloc, **headers})
            return stack.enter_context(connection.getresponse()).status
        finally:
            if time.monotonic() >= deadline:
                raise TimeoutError


def _connect(host: str, port: int, deadline: float) -> socket.socket:
    """Connects to the very addresses that were checked, as a second look-up might give others."""
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    for address in addresses:
        _refuse_if_forbidden(address)
    share_s = max(deadline - time.monotonic(), 0.1) / len(addresses)
    for address in addresses[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), share_s)
    return socket.create_connection((addresses[-1], port), share_s)


def _cut(stream: socket.socket) -> None:
    with suppress(OSError):
        stream.shutdown(socket.SHUT_RDWR)
