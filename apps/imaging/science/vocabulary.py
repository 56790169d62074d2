"""The names of the pseudo-CT methods, free of heavy imports."""

from enum import StrEnum


class Method(StrEnum):
    UNET = "unet"
    STACKED = "stacked"


DEFAULT_METHOD = Method.UNET

METHOD_NAMES = {
    Method.UNET: "U-Net with an uncertainty map",
    Method.STACKED: "Stacked network, forest and neighbours (Liu et al., 2022)",
}
