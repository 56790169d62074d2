"""From the options of `up` and `web` to the address that the web server listens on."""

import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from radweb.local.address import Address
from radweb.local.console import say
from radweb.local.encryption import certificate_for


@dataclass(frozen=True)
class ListeningOptions:
    host: str
    port: int
    https: bool | None = None
    certificate: Path | None = None
    key: Path | None = None


def prepare_address(options: ListeningOptions) -> Address:
    address = Address(options.host, options.port)
    # First, so that a mistyped host does not replace the certificate that senders hold.
    address.require_free()
    certificate = certificate_for(options.host, https=options.https, own=options.certificate, own_key=options.key)
    os.environ["RADWEB_ALLOWED_HOSTS"] = os.environ.get("RADWEB_ALLOWED_HOSTS") or address.allowed_host
    if certificate:
        say(f"the certificate's SHA-256 fingerprint is {certificate.fingerprint}")
        say(f"give the sender a copy of the certificate: --cafile {shlex.quote(str(certificate.file))}")
    address = replace(address, certificate=certificate)
    if urls := address.urls_on_other_interfaces():
        say(f"other machines can use {' or '.join(urls)}")
    return address
