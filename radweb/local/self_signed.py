"""A certificate for a network that has no authority to sign one. It is kept, because senders hold copies of it."""

import ipaddress
import socket
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from radweb.home import create_home
from radweb.local.address import interface_addresses
from radweb.local.certificate import Certificate
from radweb.local.console import say
from radweb.local.errors import LaunchError

LIFETIME = timedelta(days=820)  # Apple's systems refuse more than 825 days.
CLOCK_ERROR = timedelta(days=2)


def self_signed(required_names: set[str], *, on_every_interface: bool) -> Certificate:
    folder = create_home() / "tls"
    folder.mkdir(mode=0o700, exist_ok=True)
    certificate = Certificate(folder / "certificate.pem", folder / "key.pem")
    required = {str(_general_name(name).value) for name in required_names}
    addresses = interface_addresses()
    names = required | addresses | {"localhost", "127.0.0.1", "::1", socket.gethostname()}
    if not certificate.file.exists():
        _issue(certificate, names)
    elif fault := _fault(certificate, required):
        say(f"{fault} Making a new certificate, which senders will need a copy of.")
        _issue(certificate, names)
    elif on_every_interface and (unnamed := ", ".join(sorted(addresses - certificate.names))):
        say(f"the certificate does not name {unnamed}. If senders use that address, delete {folder} and start again.")
    return certificate


def _fault(certificate: Certificate, required: set[str]) -> str | None:
    try:
        certificate.require_usable()
    except LaunchError as error:
        return str(error)
    missing = ", ".join(sorted(required - certificate.names))
    return f"{certificate.file} does not name {missing}." if missing else None


def _issue(certificate: Certificate, names: set[str]) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "radweb")])
    now = datetime.now(UTC)
    signed = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - CLOCK_ERROR)
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, sorted(names))), critical=False)
        # No authority: whoever trusts this certificate trusts no other that its key might sign.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    certificate.key_file.touch(mode=0o600)
    certificate.key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    certificate.file.write_bytes(signed.public_bytes(pem))


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name.strip("[]")))
    except ValueError:
        return x509.DNSName(name.lower().encode("idna").decode())
