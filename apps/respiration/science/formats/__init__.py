"""Breathing traces from files as devices and people save them."""

from pathlib import PurePath

from apps.respiration.science.formats.reader import preview, read_trace
from apps.respiration.science.formats.reading import Reading

__all__ = ["VIDEO_SUFFIXES", "Reading", "is_video", "preview", "read_trace"]

VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv")


def is_video(name: str) -> bool:
    return PurePath(name).suffix.lower() in VIDEO_SUFFIXES
