"""Columns in which a tracker says that it has lost its target."""

import numpy as np

from apps.respiration.science.formats.columns import Column

_NO = ("false", "no", "n", "f", "falsch")
_YES = ("true", "yes", "y", "t", "x", "wahr")
_LOST = ("lost", "invalid", "missing", "bad", "occluded", "lost track", "track lost", "not tracked")
_NON_PERIODIC = -2


def lost_rows(columns: list[Column], notes: list[str]) -> np.ndarray:
    lost = np.zeros(len(columns[0].table.rows), bool)
    for column in columns:
        if column.role in ("varian_flag", "valid", "lost", "status"):
            lost |= _lost(column, notes)
    return lost


def _lost(column: Column, notes: list[str]) -> np.ndarray:
    words = np.array([cell[:20].lower() for cell in column.cells])
    values = np.select([np.isin(words, _YES), np.isin(words, _NO)], [1.0, 0.0], column.values)
    in_words = np.isin(words, _LOST)
    if column.role == "lost":
        return in_words | (np.abs(values) > 0)
    if column.role == "status":
        if len(np.unique(values[np.isfinite(values)])) > 1:
            notes.append(f"The codes under {column.title} were ignored. Title it valid or lost if it marks lost track.")
        return in_words
    # Varian writes 0 for a good sample and negative codes for the rest.
    varian = column.role == "varian_flag" or (values < 0).any()
    if varian or ("flag" in column.title.lower() and not (values > 0).any()):
        if count := np.sum(values == _NON_PERIODIC):
            notes.append(f"Samples flagged as non-periodic breathing were kept as measurements: {count:,}.")
        return in_words | ((values < 0) & (values != _NON_PERIODIC))
    return in_words | (values == 0)
