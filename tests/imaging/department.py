"""A patient, their images and a model, driven through the API."""

import gzip
from functools import cache
from unittest.mock import patch

import nibabel

from apps.imaging.science import pipeline
from apps.imaging.science.phantom import make_head
from radweb.demo.imaging import cohort_archive, head_files
from tests.driver import Driver

SPACING_MM = 4
EFFORT = 0.005
TRAININGS = {}

cohort = cache(lambda first=0, with_t2=False: cohort_archive(range(first, first + 2), SPACING_MM, with_t2=with_t2))
head = cache(lambda: make_head(50, SPACING_MM))
files_of_head = cache(lambda seed=50, with_t2=False: head_files(seed, SPACING_MM, with_t2=with_t2))


def remembered(train):
    """One real training serves every test that asks for the same method and inputs."""

    def train_once(method, pairs, headers, **options):
        key = (method, len(pairs), pairs[0].t2 is None, pairs[0].t1.voxels.sum())
        if key not in TRAININGS:
            TRAININGS[key] = train(method, pairs, headers, **options)
        return TRAININGS[key]

    return train_once


class Department(Driver):
    def __init__(self, client):
        super().__init__(client)
        self.patient = self.new_patient("P1")

    def new_patient(self, identifier, **fields):
        return self.create("patients", identifier=identifier, family_name="Test", given_name="Head", **fields)

    def upload(self, files, **fields):
        """The upload's series, and its rejections."""
        upload = self.run("image-uploads/", files, **{"patient": self.patient, **fields})["id"]
        return self.get("image-series/", upload=upload)["results"], self.get(f"uploads/{upload}/")["rejected"]

    def series(self, seed=50, with_t2=False, **fields):
        found, _ = self.upload(files_of_head(seed, with_t2), **fields)
        return {each["file"].partition(".")[0]: each["id"] for each in found}

    def train(self, files=None, **fields):
        files = None if "series" in fields else files or {"cohort.zip": cohort()}
        with patch.object(pipeline, "train", remembered(pipeline.train)):
            return self.run("pseudo-ct-models/", files, effort=EFFORT, **fields)["id"]

    def nifti(self, route):
        return nibabel.Nifti1Image.from_bytes(gzip.decompress(self.download(route)))
