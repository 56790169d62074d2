"""A whole head through HTTP: `python -m tests.benchmarks.imaging_speed`."""

import time

import numpy as np

from apps.imaging.science.export import nifti_bytes
from apps.imaging.science.phantom import make_head
from apps.imaging.science.volume import Volume
from radweb.demo.client import Client
from radweb.demo.imaging import cohort_archive
from tests.benchmarks.measuring import peak_memory_mb, timed
from tests.services import RunningRadweb

SHAPE = (176, 256, 256)


def whole_head():
    head = make_head(seed=77).t1
    padded = np.pad(
        head.voxels, [(0, max(wanted - size, 0)) for wanted, size in zip(SHAPE, head.voxels.shape, strict=True)]
    )
    return nifti_bytes(Volume(padded[: SHAPE[0], : SHAPE[1], : SHAPE[2]], head.index_to_lps), "simulated")


def main():
    with RunningRadweb() as radweb:
        api = Client(radweb.url, radweb.command("token", "admin"))
        patient = api.post("patients/", identifier="1", family_name="Benchmark", simulated=True)["id"]
        files, cohort = {"mr_t1.nii.gz": whole_head()}, {"cohort.zip": cohort_archive(range(3), 3)}
        with timed("Import"):
            upload = api.finish(api.upload("image-uploads/", files, patient=patient))
        series = api.get("image-series/", upload=upload)["results"][0]["id"]
        for method, effort in (("stacked", 1), ("unet", 0.01)):
            model = api.finish(api.upload("pseudo-ct-models/", cohort, method=method, effort=effort, simulated=True))
            with timed(f"Pseudo-CT, {method}"):
                made = api.finish(api.post("pseudo-cts/", series=series, model=model))
        print(f"Largest analysis process: {peak_memory_mb(radweb, 'queues=analysis'):.0f} MB")

        seconds = []
        for index in range(40, 140):
            start = time.perf_counter()
            api.request(
                "GET",
                f"pseudo-cts/{made}/slice.bin",
                params={"plane": ("axial", "coronal", "sagittal")[index % 3], "index": index},
            )
            seconds.append(time.perf_counter() - start)
        print(f"A slice of all layers: 95th percentile {np.percentile(seconds, 95) * 1000:.0f} ms")
        api.post(f"models/{model}/approve/")
        api.post(f"pseudo-cts/{made}/sign/", reason="Benchmark")
        for name in ("volume.nii.gz", "dicom.zip", "depths/?x=0&y=0&z=20"):
            with timed(name):
                api.request("GET", f"pseudo-cts/{made}/{name}")


if __name__ == "__main__":
    main()
