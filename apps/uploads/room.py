"""PostgreSQL stops altogether on a full disk, so bytes that would fill it are refused first."""

import errno
import shutil

from django.conf import settings

RESERVE_BYTES = 100 * 2**20
LARGEST_LOG_BYTES = 2 * 2**30


def require_room(size: int) -> None:
    """The bytes are written twice: to the table, and for a while to the log. An outside database's disk is unknown."""
    needed = size + min(size, LARGEST_LOG_BYTES) + RESERVE_BYTES
    if settings.DATABASE_DISK and shutil.disk_usage(settings.DATABASE_DISK).free < needed:
        raise OSError(errno.ENOSPC, "The database's disk is nearly full.")
