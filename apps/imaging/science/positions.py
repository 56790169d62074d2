"""How the patient lies in the treatment room."""

import numpy as np

from apps.core.errors import InputError

_RIGHT_AND_DOWN = {
    "HFS": ((1, 0, 0), (0, 1, 0)),
    "HFP": ((-1, 0, 0), (0, -1, 0)),
    "FFS": ((-1, 0, 0), (0, 1, 0)),
    "FFP": ((1, 0, 0), (0, -1, 0)),
    "HFDL": ((0, -1, 0), (1, 0, 0)),
    "HFDR": ((0, 1, 0), (-1, 0, 0)),
    "FFDL": ((0, 1, 0), (1, 0, 0)),
    "FFDR": ((0, -1, 0), (-1, 0, 0)),
}


def room_axes(patient_position: str) -> np.ndarray:
    """The LPS directions of right and down, a row each, for someone who faces the gantry from the couch's foot."""
    if patient_position not in _RIGHT_AND_DOWN:
        raise InputError(f"The patient position {patient_position!r} is not one of {', '.join(_RIGHT_AND_DOWN)}.")
    return np.array(_RIGHT_AND_DOWN[patient_position], float)
