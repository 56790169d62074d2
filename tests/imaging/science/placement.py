"""Small volumes, and where their contents lie."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from apps.imaging.science.formats import read_images
from apps.imaging.science.volume import Volume


def read(files):
    return list(read_images(sources(files), lambda *_: None))


def sources(files):
    return [(path, lambda content=content: content) for path, content in files.items()]


def grid(spacing=(1.5, 2.0, 2.5), degrees=(0, 0, 0), origin=(-20, -31, -12)):
    index_to_lps = np.eye(4)
    index_to_lps[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    index_to_lps[:3, 3] = origin
    return index_to_lps


def positions(index_to_lps, shape):
    return np.moveaxis(np.indices(shape), 0, -1) @ index_to_lps[:3, :3].T + index_to_lps[:3, 3]


def blob(index_to_lps, shape=(30, 28, 24), background=0):
    """A smooth spot beside the middle of the grid, and its centre."""
    centre = (index_to_lps @ (*np.array(shape) * 0.46, 1))[:3]
    squared = ((positions(index_to_lps, shape) - centre) ** 2).sum(axis=-1)
    return Volume(np.rint(background + 2000 * np.exp(-squared / 50)).astype(np.float32), index_to_lps), centre


def centroid(volume, background=0):
    return (volume.index_to_lps @ (*ndimage.center_of_mass(volume.voxels.astype(float) - background), 1))[:3]


def from_itk(image):
    index_to_lps = np.eye(4)
    index_to_lps[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    index_to_lps[:3, 3] = image.GetOrigin()
    return Volume(sitk.GetArrayFromImage(image).T, index_to_lps)
