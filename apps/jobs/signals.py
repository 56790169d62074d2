from django.dispatch import Signal

job_finished = Signal()
"""Sent with `job_id`, in the transaction in which a job succeeds, fails or is cancelled."""
