import io

import pydicom
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, MRImageStorage
from pynetdicom import AE, evt

from apps.imaging.science.phantom import make_head
from tests.benchmarks.features.imaging import spacing_mm
from tests.imaging.dicom_files import mr_series
from tests.services import wait_until

PATIENTS = 100


def run(watch, scale, pseudo_ct, dicom_port):
    with watch.timing("FHIR: create patients, in turn"):
        for number in range(PATIENTS * scale):
            person = {"identifier": [{"value": f"{scale}-{number}"}], "name": [{"family": f"Timing {number}"}]}
            answer = watch.api.http.post(f"{watch.radweb.url}/fhir/Patient", json={"resourceType": "Patient", **person})
            answer.raise_for_status()
    watch.read("FHIR: Patient", "/fhir/Patient?name=timing")
    watch.read("FHIR: metadata", "/fhir/metadata")

    t1 = make_head(80 + scale, spacing_mm(scale)).t1
    by_stow(watch, mr_series(t1, patient_id=f"STOW-{scale}").values())
    by_c_store(watch, mr_series(t1, patient_id=f"STORE-{scale}").values(), dicom_port)
    send(watch, pseudo_ct)


def by_stow(watch, files):
    body = b"".join(b"--part\r\nContent-Type: application/dicom\r\n\r\n" + file + b"\r\n" for file in files)
    headers = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=part'}
    with watch.timing("DICOM: receive a series by STOW-RS"):
        watch.api.request("POST", f"{watch.radweb.url}/dicomweb/studies", content=body + b"--part--", headers=headers)
    await_jobs(watch)


def by_c_store(watch, files, port):
    watch.api.find_or_create("dicom-callers/", {"name": "Timing"}, ae_title="SCANNER", address="127.0.0.1")
    scanner, datasets = AE("SCANNER"), [pydicom.dcmread(io.BytesIO(file)) for file in files]
    scanner.add_requested_context(MRImageStorage, ExplicitVRLittleEndian)
    with watch.timing("DICOM: receive a series by C-STORE"):
        association = scanner.associate("127.0.0.1", port, ae_title="RADWEB")
        for dataset in datasets:
            assert association.send_c_store(dataset).Status == 0
        association.release()
    await_jobs(watch)


def send(watch, pseudo_ct):
    archive = AE("PACS")
    archive.add_supported_context(CTImageStorage)
    server = archive.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, lambda event: 0)])
    try:
        place = {"ae_title": "PACS", "host": "127.0.0.1", "port": server.server_address[1]}
        destination = watch.api.post("dicom-destinations/", name=f"Timing {pseudo_ct}", **place)["id"]
        with watch.timing("DICOM: send a pseudo-CT"):
            watch.finish(watch.api.post("dicom-transfers/", pseudo_ct=pseudo_ct, destination=destination))
    finally:
        archive.shutdown()


def await_jobs(watch):
    wait_until(lambda: not any(watch.api.get("jobs/", state=state)["results"] for state in ("queued", "running")), 300)
