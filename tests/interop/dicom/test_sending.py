from types import SimpleNamespace

import pytest
from pydicom import uid
from pynetdicom import AE, evt

from apps.accounts.models import AuditEntry, Role
from apps.imaging.models import PseudoCt
from apps.interop.dicom.services.sending import MINUTES_BETWEEN_ATTEMPTS
from tests.driver import Driver
from tests.interop.dicom.network import pseudo_ct_of, run_postponed_jobs, slices, stored_series, stow

SCANNER = {"name": "Scanner", "ae_title": "MR1", "address": "127.0.0.1"}


@pytest.fixture
def pacs():
    pacs, entity = SimpleNamespace(status=0, images=[]), AE("PACS")

    def store(event):
        pacs.images.append(event.dataset)
        return pacs.status

    entity.add_supported_context(uid.CTImageStorage, uid.ImplicitVRLittleEndian)
    pacs.port = entity.start_server(("127.0.0.1", 0), False, evt_handlers=[(evt.EVT_C_STORE, store)]).server_address[1]
    yield pacs
    entity.shutdown()


@pytest.fixture
def order(web_client, api, pacs):
    stow(web_client, slices())
    destination = api.create("dicom-destinations", name="Planning", ae_title="PACS", host="127.0.0.1", port=pacs.port)
    return {"pseudo_ct": pseudo_ct_of(*stored_series()).pk, "destination": destination}


def test_a_busy_destination_is_tried_again_and_the_export_is_audited(api, pacs, order):
    page = f"/imaging/pseudo-cts/{order['pseudo_ct']}/"
    assert "/api/v1/dicom-transfers/" in api.client.get(page).text
    pacs.status = 0xA700
    started = api.run("dicom-transfers/", None, "queued", **order)
    assert "A700. Trying again in 1 min" in started["message"]
    assert api.post("dicom-transfers/", **order).json()["id"] == started["id"]
    pacs.status, pacs.images = 0xB000, []
    run_postponed_jobs()
    assert [image.PatientID for image in pacs.images] == ["MR-001"] * 6
    assert "6 images sent, with warning B000." in api.client.get(page).text
    assert AuditEntry.objects.get(action="exported", user=api.client.user).details["ae_title"] == "PACS"


@pytest.mark.parametrize(("status", "attempts"), [(0xA900, 1), (0xA701, len(MINUTES_BETWEEN_ATTEMPTS) + 1)])
def test_sending_gives_up_with_the_reason(api, pacs, order, status, attempts):
    pacs.status = status
    job = api.post("dicom-transfers/", **order).json()["job"]
    for _ in range(8):
        run_postponed_jobs()
    assert (f"{status:04X}" in api.get(f"jobs/{job}/")["error"]["detail"], len(pacs.images)) == (True, attempts)


def test_nothing_leaves_that_is_unfit_for_planning_even_if_it_was_queued(api, pacs, order, client_for, team):
    assert Driver(client_for(team, Role.CLINICIAN)).post("dicom-transfers/", **order).status_code == 403
    job = api.post("dicom-transfers/", **order).json()["job"]
    PseudoCt.objects.update(flags=["The outline is cut off."])
    assert api.post("dicom-transfers/", **order).status_code == 409
    run_postponed_jobs()
    assert ("not for planning" in api.get(f"jobs/{job}/")["error"]["detail"], pacs.images) == (True, [])


def test_only_administrators_manage_peers(api, client_for, team):
    operator = Driver(client_for(team, Role.OPERATOR))
    administrator = Driver(client_for(team, Role.ADMINISTRATOR))
    page = f"/teams/{team.pk}/dicom/"
    assert operator.post("dicom-callers/", **SCANNER).status_code == operator.client.get(page).status_code == 403
    assert "filed_by" in administrator.post("dicom-callers/", **SCANNER).json()["fields"]
    caller = administrator.create("dicom-callers", **SCANNER, filed_by=operator.client.user.pk)
    assert api.post("dicom-callers/", **SCANNER).status_code == 409
    assert api.post("dicom-callers/", **SCANNER | {"ae_title": "A\\B"}).status_code == 400
    assert page in api.client.get(f"/teams/{team.pk}/").text
    assert "MR1" in api.client.get(page).text
    destination = api.create("dicom-destinations", name="Planning", ae_title="PACS", host="127.0.0.1", port=104)
    assert operator.client.delete(f"/api/v1/dicom-destinations/{destination}/").status_code == 403
    assert api.client.delete(f"/api/v1/dicom-callers/{caller}/").status_code == 204
    assert api.get("dicom-callers/")["results"] == []
