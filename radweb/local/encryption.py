"""Whether the web server encrypts, and with which certificate."""

import ipaddress
from pathlib import Path

from radweb.environment import allowed_hosts
from radweb.local.address import LOOPBACK_OF_WILDCARD
from radweb.local.certificate import Certificate
from radweb.local.errors import LaunchError
from radweb.local.self_signed import self_signed


def certificate_for(
    host: str, *, https: bool | None = None, own: Path | None = None, own_key: Path | None = None
) -> Certificate | None:
    """Unless `https` decides, everything but loopback is encrypted."""
    if own and own_key and https is not False:
        certificate = Certificate(own.resolve(), own_key.resolve())
        certificate.require_usable()
        return certificate
    if own or own_key:
        raise LaunchError("--certificate and --key go together, and not with --plain-http.")
    if https is False or (https is None and _is_loopback(host)):
        return None
    names = {name.lstrip(".") for name in (host, *allowed_hosts())} - {"", "*", *LOOPBACK_OF_WILDCARD}
    return self_signed(names, on_every_interface=host in LOOPBACK_OF_WILDCARD)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
