"""The Storage SCU."""

import io
from collections.abc import Sequence

from pydicom import dcmread
from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from apps.core.progress import Progress
from apps.interop.dicom.instances import CT_IMAGE, UNCOMPRESSED, Status
from apps.interop.dicom.models import Destination
from apps.interop.dicom.promptness import PROMPTLY

SECONDS_TO_CONNECT = 10
REJECTED_TRANSIENT = 2


class NotStored(Exception):
    def __init__(self, reason: str, *, may_pass: bool) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


def store(files: Sequence[bytes], destination: Destination, own_title: str, progress: Progress) -> set[str]:
    """Sends CT images over one association, and returns the warning statuses that they met."""
    association = _associate(destination, own_title)
    warnings = set()
    try:
        for index, content in enumerate(files):
            progress(index / len(files), "Sending")
            status = _status_of_storing(association, content)
            if status is None:
                raise NotStored(f"The connection broke after {index} of {len(files)} images.", may_pass=True)
            if code_to_category(status) == STATUS_WARNING:
                warnings.add(f"{status:04X}")
            elif code_to_category(status) != STATUS_SUCCESS:
                reason = f"The destination refused image {index + 1} of {len(files)} with status {status:04X}."
                raise NotStored(reason, may_pass=status & 0xFF00 == Status.OUT_OF_RESOURCES)
    except BaseException:
        # A release would tell the destination that the series is whole.
        association.abort()
        raise
    association.release()
    return warnings


def _status_of_storing(association: Association, content: bytes) -> int | None:
    try:
        return association.send_c_store(dcmread(io.BytesIO(content))).get("Status")
    except RuntimeError:  # The peer has ended the association.
        return None


def _associate(destination: Destination, own_title: str) -> Association:
    entity = AE(own_title)
    entity.connection_timeout = SECONDS_TO_CONNECT
    entity.add_requested_context(CT_IMAGE, list(UNCOMPRESSED))
    try:
        association = entity.associate(
            destination.host, destination.port, ae_title=destination.ae_title, evt_handlers=[PROMPTLY]
        )
    except (OSError, UnicodeError) as error:
        raise NotStored("The destination's host cannot be found.", may_pass=True) from error
    if association.is_established:
        return association
    if association.is_rejected and (answer := association.acceptor.primitive):
        reason = f"The destination rejected the association: {answer.reason_str}."
        raise NotStored(reason, may_pass=answer.result == REJECTED_TRANSIENT)
    if association.rejected_contexts:
        raise NotStored("The destination does not take uncompressed CT images.", may_pass=False)
    raise NotStored("The destination does not answer.", may_pass=True)
