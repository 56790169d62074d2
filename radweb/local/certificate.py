"""The certificate with which the web server encrypts."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes

from radweb.local.errors import LaunchError


@dataclass(frozen=True)
class Certificate:
    file: Path
    key_file: Path

    @property
    def fingerprint(self) -> str:
        return self._read().fingerprint(hashes.SHA256()).hex(":").upper()

    @property
    def names(self) -> set[str]:
        return {
            str(name.value)
            for name in self._read().extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        }

    def require_usable(self) -> None:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.file, self.key_file, password="")
        except OSError as error:
            raise LaunchError(
                f"{self.file} and {self.key_file} must be a PEM certificate and its unencrypted key: {error}"
            ) from error
        content = self._read()
        start, end = content.not_valid_before_utc, content.not_valid_after_utc
        if not start <= datetime.now(UTC) <= end:
            raise LaunchError(f"{self.file} is valid only from {start:%Y-%m-%d} to {end:%Y-%m-%d}.")

    def _read(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.file.read_bytes())


def trusting_only(certificate_file: Path) -> ssl.SSLContext:
    """For reaching our own server, under a name that its certificate may lack and whoever signed it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certificate_file)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
