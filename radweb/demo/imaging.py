from apps.core.zipping import zip_files
from apps.imaging.science.export import nifti_bytes
from apps.imaging.science.phantom import make_head
from radweb.demo.client import Client


def head_files(seed: int, spacing_mm: float, folder: str = "", *, with_t2: bool = False) -> dict[str, bytes]:
    head = make_head(seed, spacing_mm)
    images = {"mr_t1": head.t1, "ct": head.ct, "mr_t2": head.t2 if with_t2 else None}
    return {f"{folder}{name}.nii.gz": nifti_bytes(volume, "simulated") for name, volume in images.items() if volume}


def cohort_archive(seeds: range, spacing_mm: float, *, with_t2: bool = False) -> bytes:
    heads = (head_files(seed, spacing_mm, f"phantom-{seed}/", with_t2=with_t2) for seed in seeds)
    return zip_files(file for files in heads for file in files.items())


def run(api: Client, team: int) -> str:
    name = {"family_name": "Simulated", "given_name": "Head"}
    patient = api.find_or_create("patients/", {"identifier": "DEMO-HEAD"}, simulated=True, team=team, **name)["id"]
    if not api.get("image-series/", patient=patient)["results"]:
        api.finish(api.upload("image-uploads/", head_files(100, 2), patient=patient))
    series = {each["modality"]: each["id"] for each in api.get("image-series/", patient=patient)["results"]}

    key = {"name": "Demo phantom model", "simulated": True}
    if not api.get("pseudo-ct-models/", state="approved", **key)["results"]:
        cohort = {"phantoms.zip": cohort_archive(range(4), 2)}
        api.post(
            f"models/{api.finish(api.upload('pseudo-ct-models/', cohort, team=team, effort=0.03, **key))}/approve/"
        )
    if not api.get("pseudo-cts/", patient=patient)["results"]:
        model = api.get("pseudo-ct-models/", state="approved", **key)["results"][0]["id"]
        made = api.finish(api.post("pseudo-cts/", series=series["MR"], model=model))
        api.finish(api.post(f"pseudo-cts/{made}/compare/", series_ct=series["CT"]))
    return f"The phantom's pseudo-CT is ready: {api.url}/patients/{patient}/"
