"""PostgreSQL's programs, fetched once from conda-forge into a cache that all homes share."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from platformdirs import site_cache_path, user_cache_path

from radweb.local.console import say
from radweb.local.errors import LaunchError
from radweb.local.locks import lock

MAJOR_VERSION = 18


def cache_folder() -> Path:
    if chosen := os.environ.get("RADWEB_CACHE"):
        return Path(chosen).expanduser().resolve()
    # Root runs PostgreSQL under another account, which cannot enter root's own cache.
    return site_cache_path("radweb") if os.geteuid() == 0 else user_cache_path("radweb")


def postgres_programs() -> Path:
    """The folder that holds `postgres`, `initdb`, `pg_dump` and the rest, fetched if it is missing."""
    prefix = cache_folder() / f"postgresql-{MAJOR_VERSION}"
    # The programs have their prefix written into them, so they cannot be installed aside and renamed.
    complete = prefix / "complete"
    if not complete.exists():
        umask = os.umask(0o022)
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with lock(prefix.parent / "fetch.lock"):
                if not complete.exists():
                    _fetch(prefix)
                    complete.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def _fetch(prefix: Path) -> None:
    say(f"fetching PostgreSQL {MAJOR_VERSION} into {prefix} (only once)")
    shutil.rmtree(prefix, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        try:
            asyncio.run(_install(prefix, Path(downloads)))
        except Exception as error:  # rattler's exceptions share no narrower base
            raise LaunchError(
                f"could not fetch PostgreSQL: {error}\n"
                "Run `radweb setup` once with a network, or set DATABASE_URL to a PostgreSQL server of your own."
            ) from error


async def _install(prefix: Path, downloads: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {MAJOR_VERSION}.*"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
