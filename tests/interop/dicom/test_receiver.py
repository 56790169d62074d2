from django.db import OperationalError
from pydicom import uid
from pynetdicom import AE

from apps.interop.dicom.models import Caller, WaitingImage
from apps.interop.dicom.services import receiving
from tests.interop.dicom.network import dataset_of, slices, stored_series
from tests.services import wait_until


def associate(port, calling="SCANNER", called="RADWEB"):
    entity = AE(calling)
    entity.add_requested_context(uid.MRImageStorage, uid.ExplicitVRLittleEndian)
    return entity.associate("127.0.0.1", port, ae_title=called)


def store(association, files):
    return {association.send_c_store(dataset_of(content)).Status for content in files}


def test_only_a_listed_title_at_its_own_address_is_admitted(receiver_port, api):
    api.create("dicom-callers", name="Elsewhere", ae_title="ELSEWHERE", address="127.0.0.2")
    for titles, reason in ((["UNKNOWN"], 3), (["ELSEWHERE"], 3), (["SCANNER", "OTHER"], 7)):
        association = associate(receiver_port, *titles)
        assert (association.is_rejected, association.acceptor.primitive.diagnostic) == (True, reason)
    association = associate(receiver_port)
    Caller.objects.all().delete()
    assert store(association, slices()[:1]) == {0x0124}
    association.release()
    assert not WaitingImage.objects.exists()


def test_a_transfer_that_breaks_off_is_marked_until_the_series_is_sent_again(receiver_port):
    files, association = slices(), associate(receiver_port)
    assert store(association, files[:4]) == {0}
    assert WaitingImage.objects.count() == 4
    association.abort()
    assert "broke off" in stored_series()[0].notes[0]
    for half in (files[:3], files[3:]):
        association = associate(receiver_port)
        assert store(association, half) == {0}
        association.release()
    wait_until(lambda: not WaitingImage.objects.exclude(open_delivery=None).exists(), 10)
    [series] = stored_series()
    assert (series.shape, series.notes) == ([8, 8, 6], [])


def test_an_image_that_was_not_committed_is_not_acknowledged(receiver_port, monkeypatch):
    def fail(*arguments, **keywords):
        raise OperationalError

    monkeypatch.setattr(receiving, "enqueue", fail)
    association = associate(receiver_port)
    assert store(association, slices()[:1]) == {0xA700}
    association.release()
    assert not WaitingImage.objects.exists()
