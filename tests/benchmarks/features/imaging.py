from radweb.demo.imaging import cohort_archive, head_files

HEAD_SPACING_MM, COHORT_SPACING_MM, PATIENTS = 2.15, 4, 2
EFFORT = 0.005


def run(watch, scale, patient):
    """Returns the pseudo-CT."""
    cohort = {"cohort.zip": cohort_archive(range(PATIENTS * scale), COHORT_SPACING_MM)}
    model = watch.job("train a U-Net, briefly", "pseudo-ct-models/", cohort, effort=EFFORT, simulated=True)
    others = {"cohort.zip": cohort_archive(range(100, 100 + scale), COHORT_SPACING_MM)}
    watch.job("validate a U-Net", f"pseudo-ct-models/{model}/validations/", others, simulated=True)
    watch.api.post(f"models/{model}/approve/")

    images = head_files(70 + scale, spacing_mm(scale))
    upload = watch.job("read an MR and a CT", "image-uploads/", images, patient=patient)
    series = {each["modality"]: each["id"] for each in watch.api.get("image-series/", upload=upload)["results"]}
    made = watch.job("pseudo-CT", "pseudo-cts/", series=series["MR"], model=model)
    watch.job("compare with the CT", f"pseudo-cts/{made}/compare/", series_ct=series["CT"])
    watch.api.post(f"pseudo-cts/{made}/sign/", reason="Timing")

    watch.page("series", f"imaging/image-series/{series['MR']}/")
    watch.page("pseudo-CT", f"imaging/pseudo-cts/{made}/")
    watch.page("pseudo-CT model", f"imaging/pseudo-ct-models/{model}/")
    watch.read("REST: a slice of four layers", f"/api/v1/pseudo-cts/{made}/slice.bin?plane=coronal&index=50")
    watch.read("REST: beam depths", f"/api/v1/pseudo-cts/{made}/depths/?x=0&y=0&z=20")
    for name in ("volume.nii.gz", "dicom.zip"):
        watch.download(name, f"pseudo-cts/{made}/{name}")
    return made


def spacing_mm(scale):
    return HEAD_SPACING_MM / scale ** (1 / 3)
