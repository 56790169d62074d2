"""How large a table may be."""

from apps.core.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_CELLS = 20_000_000


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"A table may have {MAX_CELLS:,} cells at most.")
