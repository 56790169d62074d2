"""Breathing traces from videos. Only this package imports OpenCV."""

from apps.respiration.science.video.tracking import track_video

__all__ = ["track_video"]
