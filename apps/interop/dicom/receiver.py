"""The Storage and Verification SCP. Each association runs on a thread of its own."""

import logging
from contextlib import closing
from weakref import WeakKeyDictionary

from django.conf import settings
from django.db import DatabaseError, connection
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.transport import ThreadedAssociationServer

from apps.interop.dicom.instances import SOP_CLASSES, TRANSFER_SYNTAXES, UNCOMPRESSED, Refused, Status
from apps.interop.dicom.models import Caller
from apps.interop.dicom.promptness import PROMPTLY
from apps.interop.dicom.services.peers import admitted_caller
from apps.interop.dicom.services.receiving import Delivery

logger = logging.getLogger(__name__)

VERIFICATION = "1.2.840.10008.1.1"
MOST_ASSOCIATIONS = 10
MAX_PDU_BYTES = 2**17
# Result, source and reason of an A-ASSOCIATE-RJ (PS3.8, 9.3.4).
CALLER_NOT_RECOGNISED = (1, 1, 3)
TEMPORARY_CONGESTION = (2, 3, 1)

_deliveries: WeakKeyDictionary[Association, Delivery] = WeakKeyDictionary()


def listen(host: str, port: int) -> ThreadedAssociationServer:
    entity = AE(settings.DICOM_AE_TITLE)
    entity.require_called_aet = True
    entity.maximum_associations, entity.maximum_pdu_size = MOST_ASSOCIATIONS, MAX_PDU_BYTES
    entity.add_supported_context(VERIFICATION, list(UNCOMPRESSED))
    for sop_class in SOP_CLASSES:
        entity.add_supported_context(sop_class, list(TRANSFER_SYNTAXES))
    handlers: list[evt.EventHandlerType] = [
        (evt.EVT_REQUESTED, _admit),
        (evt.EVT_C_STORE, _store),
        (evt.EVT_RELEASED, _finish),
        (evt.EVT_ABORTED, lambda event: connection.close()),
        PROMPTLY,
    ]
    server = entity.start_server((host, port), block=False, evt_handlers=handlers)
    assert server
    return server


def _caller_of(association: Association) -> Caller | None:
    request = association.requestor.primitive
    return admitted_caller(request.calling_ae_title, association.requestor.address) if request else None


def _admit(event: evt.Event) -> None:
    try:
        with closing(connection):
            if _caller_of(event.assoc):
                _deliveries[event.assoc] = Delivery()
                return
        logger.warning("Turned away a DICOM caller at %s, which is not admitted.", event.assoc.requestor.address)
        rejection = CALLER_NOT_RECOGNISED
    except Exception as error:  # pynetdicom would log it, and let the caller in.
        logger.warning("Could not look up a DICOM caller: %s", type(error).__name__)
        rejection = TEMPORARY_CONGESTION
    event.assoc.acse.send_reject(*rejection)
    event.assoc.kill()


def _store(event: evt.Event) -> int:
    delivery, status = _deliveries[event.assoc], Status.NOT_AUTHORISED
    try:
        if caller := _caller_of(event.assoc):
            delivery.take(caller.filed_by, caller.team_id, event.encoded_dataset())
            return Status.SUCCESS.value
    except Refused as refusal:
        status = refusal.status
    except DatabaseError:
        status = Status.OUT_OF_RESOURCES
    connection.close()  # It may be the cause. Otherwise it serves the next image too.
    delivery.lost_an_image = True
    return status.value


def _finish(event: evt.Event) -> None:
    with closing(connection):
        _deliveries[event.assoc].finish()
