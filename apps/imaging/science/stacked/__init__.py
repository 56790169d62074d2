"""Pseudo-CT by stacked generalisation (Liu et al., 2022; doi:10.3969/j.issn.1007-9831.2022.08.009)."""

from apps.imaging.science.stacked.model import channel_count, predict
from apps.imaging.science.stacked.training import fit

__all__ = ["channel_count", "fit", "predict"]
