"""A farm's configuration directory: the scheduler address and the TLS credentials."""

import ipaddress
import json
import os
import socket
import stat
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed.comm.addressing import parse_host_port, unparse_host_port
from distributed.security import Security

from funnyscenes_edge import __version__
from funnyscenes_edge.core.errors import FarmError, MediaError
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.core.text_files import read_text
from funnyscenes_edge.inference.pack import Pack

SETTINGS, AUTHORITY, CERTIFICATE, KEY = "farm.toml", "authority.pem", "member.pem", "member.key"
_VALID_YEARS = 10


@dataclass(frozen=True)
class FarmConfig:
    directory: Path
    host: str
    port: int

    @classmethod
    def open(cls, directory: Path) -> FarmConfig:
        try:
            address = tomllib.loads(read_text(directory / SETTINGS))["address"]
            mode = (directory / KEY).stat().st_mode
        except (MediaError, OSError, ValueError, KeyError) as error:
            raise FarmError(
                f"{directory} is not a farm directory: create one with 'farm init'"
            ) from error
        if os.name == "posix" and mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise FarmError(
                f"others can read {directory / KEY}, and so run code on the farm: chmod 600 it"
            )
        return cls(directory, *_parse_address(str(address)))

    @classmethod
    def create(cls, directory: Path, address: str) -> FarmConfig:
        farm = cls(directory, *_parse_address(address))
        if any((directory / name).exists() for name in (SETTINGS, KEY)):
            raise FarmError(
                f"{directory} already holds a farm, whose members a new key would lock out"
            )
        files = _generate_credentials() | {SETTINGS: f"address = {json.dumps(address)}\n".encode()}
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name, data in files.items():
                with open(
                    directory / name, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)
                ) as file:
                    file.write(data)
        except OSError as error:
            raise FarmError(f"{directory} cannot be written: {error.strerror}") from error
        return farm

    @property
    def address(self) -> str:
        return f"tls://{unparse_host_port(self.host, self.port)}"

    @property
    def security(self) -> Security:
        files = {
            f"tls_{role}_{part}": str(self.directory / name)
            for role in ("scheduler", "worker", "client")
            for part, name in (("cert", CERTIFICATE), ("key", KEY))
        }
        return Security(
            require_encryption=True, tls_ca_file=str(self.directory / AUTHORITY), **files
        )


def describe_version(pack: Pack) -> str:
    """Describe the release and pack, without precision so that CPUs and GPUs can mix."""
    models = {name: (entry.source, entry.options) for name, entry in pack.graphs.items()}
    contents = compute_digest(sorted(models.items()), sorted(pack.slots.items()))
    return f"version {__version__} with pack {contents[:8]}"


def require_version(local_version: str, farm_version: object) -> None:
    if farm_version != local_version:
        raise FarmError(
            f"version mismatch: this is {local_version}, and the farm runs {farm_version}"
        )


def _parse_address(address: str) -> tuple[str, int]:
    try:
        host, port = parse_host_port(address)
        if not (host and 0 < port < 2**16):
            raise ValueError
    except ValueError as error:
        raise FarmError(f"{address!r} is not HOST:PORT") from error
    # AI_NUMERICHOST prevents a DNS lookup.
    with suppress(OSError):
        for *_, (number, *_) in socket.getaddrinfo(host, port, flags=socket.AI_NUMERICHOST):
            if ipaddress.ip_address(number).is_unspecified:
                raise FarmError(
                    f"{host} is a wildcard address: give this machine's address on the farm network"
                )
    return host, port


def _generate_credentials() -> dict[str, bytes]:
    """The CA's private key is discarded, so no further certificate can be issued."""
    authority, member = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, subject = (
        x509.Name.from_rfc4514_string(f"CN=funnyscenes {role}") for role in ("farm", "member")
    )
    yesterday = datetime.now(UTC) - timedelta(days=1)

    def certificate(name: x509.Name, key: ec.EllipticCurvePrivateKey) -> bytes:
        is_authority = key is authority
        usage = x509.KeyUsage(
            True, False, False, False, False, is_authority, is_authority, False, False
        )
        return (
            x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(yesterday)
            .not_valid_after(yesterday + timedelta(days=365 * _VALID_YEARS))
            .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), False
            )
            .sign(authority, hashes.SHA256())
            .public_bytes(serialization.Encoding.PEM)
        )

    return {
        AUTHORITY: certificate(issuer, authority),
        CERTIFICATE: certificate(subject, member),
        KEY: member.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        ),
    }
