"""Where the web server listens, and the names that it is reached by."""

import errno
import fcntl
import socket
import struct
from contextlib import suppress
from dataclasses import dataclass

import httpx

from radweb.local.certificate import Certificate, trusting_only
from radweb.local.errors import LaunchError

LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}
SIOCGIFADDR = 0x8915


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    certificate: Certificate | None = None

    @property
    def url(self) -> str:
        return self._url_of(LOOPBACK_OF_WILDCARD.get(self.host, self.host))

    def urls_on_other_interfaces(self) -> list[str]:
        hosts = interface_addresses() - {"127.0.0.1"} if self.host == "0.0.0.0" else set()
        return [self._url_of(host) for host in sorted(hosts)]

    @property
    def allowed_host(self) -> str:
        """On every interface, the names and addresses that others know this machine by cannot be listed."""
        return "*" if self.host in LOOPBACK_OF_WILDCARD else _in_url(self.host)

    def require_free(self) -> None:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            socket.create_server((self.host, self.port), family=family).close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise LaunchError(f"port {self.port} is in use. Choose another with --port.") from error
            raise LaunchError(f"cannot listen on {self.host}, port {self.port}: {error.strerror}") from error

    def is_healthy(self) -> bool:
        verify = trusting_only(self.certificate.file) if self.certificate else False
        try:
            return httpx.get(f"{self.url}/healthz", verify=verify, trust_env=False, timeout=2).is_success
        except httpx.TransportError:
            return False

    def _url_of(self, host: str) -> str:
        return f"{'https' if self.certificate else 'http'}://{_in_url(host)}:{self.port}"


def interface_addresses() -> set[str]:
    addresses = set()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        for _, interface in socket.if_nameindex():
            with suppress(OSError):
                answer = fcntl.ioctl(handle, SIOCGIFADDR, struct.pack("256s", interface.encode()))
                addresses.add(socket.inet_ntoa(answer[20:24]))
    return addresses


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
