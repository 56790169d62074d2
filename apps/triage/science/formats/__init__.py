"""Spectrometer files, read from bytes. A format is one module and one line in `registry`."""

from apps.triage.science.formats.grouping import Grouped, group_files
from apps.triage.science.formats.registry import read_spectra

__all__ = ["Grouped", "group_files", "read_spectra"]
