"""DICOM, NIfTI and MHA, read from bytes into volumes placed in the patient."""

from apps.imaging.science.formats.reading import read_images
from apps.imaging.science.formats.results import Image, Refusal, Source
from apps.imaging.science.formats.training_sets import TrainingSet, find_training_sets

__all__ = ["Image", "Refusal", "Source", "TrainingSet", "find_training_sets", "read_images"]
