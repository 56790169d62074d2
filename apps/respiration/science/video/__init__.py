"""Breathing traces from videos. Import it late: OpenCV is slow to load."""

from apps.respiration.science.video.tracking import track_video

__all__ = ["track_video"]
