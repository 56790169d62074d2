"""Where an installation keeps its data, and how to reach its database and broker."""

import hashlib
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_data_path

DATABASE_NAME = DATABASE_USER = "radweb"
DATABASE_BROKER = "pgmq://radweb-database"

# A socket's whole path is limited to 103 bytes on macOS, and libpq reads a comma in it as a list of hosts.
USABLE_SOCKET_FOLDER = re.compile(r"[\w./-]{1,85}", re.ASCII)


def home() -> Path:
    return Path(os.environ.get("RADWEB_HOME") or user_data_path("radweb")).expanduser().resolve()


def create_home() -> Path:
    folder = home()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key() -> str:
    if key := os.environ.get("RADWEB_SECRET_KEY"):
        return key
    path = create_home() / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole or not at all, and the first of several processes wins.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def database_is_embedded() -> bool:
    return not os.environ.get("DATABASE_URL")


def cluster_folder() -> Path:
    return home() / "postgres"


def socket_folder() -> Path:
    """The cluster's folder, or the place of a short link to it when its own path will not do for a socket."""
    cluster = cluster_folder()
    if USABLE_SOCKET_FOLDER.fullmatch(str(cluster)):
        return cluster
    # Not TMPDIR, which may be long too, and may differ between two commands on one home.
    return Path(f"/tmp/radweb-{os.geteuid()}", hashlib.sha256(bytes(cluster)).hexdigest()[:24])


def database_url() -> str:
    if database_is_embedded():
        return f"postgresql://{DATABASE_USER}@/{DATABASE_NAME}?host={quote(str(socket_folder()))}&port=5432"
    return os.environ["DATABASE_URL"]


def broker_url() -> str:
    return os.environ.get("CELERY_BROKER_URL") or DATABASE_BROKER
