"""The steps of calibration. Import them late: scikit-learn is slow to load."""
