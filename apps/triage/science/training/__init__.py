"""The steps of calibration. Only `calibrate` imports them."""
