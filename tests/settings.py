"""The real settings, on a throwaway home of this run's own."""

import os
import secrets
import tempfile
from pathlib import Path

os.environ.pop("DATABASE_URL", None)
os.environ.update(
    RADWEB_HOME=str(Path(tempfile.gettempdir(), f"radweb-tests-{secrets.token_hex(6)}")),
    RADWEB_SECRET_KEY=secrets.token_urlsafe(48),
    CELERY_BROKER_URL="memory://",
    # Two test processes share the cores, and threads that wait for each other would make both crawl.
    OMP_NUM_THREADS="1",
)

import radweb.celery  # noqa: F401
from radweb.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
