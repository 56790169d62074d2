"""The default method: a compact 2D U-Net that gives HU and their expected error."""

from apps.imaging.science.unet.inference import predict
from apps.imaging.science.unet.network import channel_count
from apps.imaging.science.unet.training import fit

__all__ = ["channel_count", "fit", "predict"]
