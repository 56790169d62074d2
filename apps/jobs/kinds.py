"""The kinds of background work, which each app declares in its `tasks` module."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from apps.accounts.models import Role
from apps.jobs.models import Job, Queue

SECONDS_BETWEEN_REPORTS = 0.25


class Cancelled(Exception):
    pass


class Postponed(Exception):
    """Raised by work that is to run again after a wait, during which it holds no worker."""

    def __init__(self, seconds: float, reason: str) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Progress:
    """Called by running work with its share done and what it is doing. Raises `Cancelled` when asked to stop."""

    def __init__(self, job_id: int) -> None:
        self.job_id = job_id
        self.reported_at = time.monotonic()

    def __call__(self, share: float, message: str) -> None:
        if time.monotonic() - self.reported_at < SECONDS_BETWEEN_REPORTS:
            return
        self.reported_at = time.monotonic()
        if not Job.objects.filter(pk=self.job_id, cancel_requested=False).update(progress=share, message=message):
            raise Cancelled


@dataclass(frozen=True)
class Kind:
    """`work` takes a `Progress` and the job's arguments, may run more than once, and returns a summary."""

    name: str
    queue: Queue
    roles: tuple[Role, ...]
    work: Callable[..., str]
    cancellable: bool = True
    share: Callable[..., bool] | None = None
    """Lets another worker do one piece of a running job. Takes its arguments, and answers whether there was one."""

    @property
    def managers(self) -> tuple[Role, ...]:
        """Who may cancel such a job, or try it again."""
        return (*self.roles, Role.ADMINISTRATOR)


KINDS: dict[str, Kind] = {}


def job(
    name: str,
    queue: Queue,
    roles: tuple[Role, ...],
    *,
    cancellable: bool = True,
    share: Callable[..., bool] | None = None,
) -> Callable[[Callable[..., str]], Callable[..., str]]:
    """Declares a kind of job, and the roles that may cancel or retry it."""

    def declare(work: Callable[..., str]) -> Callable[..., str]:
        KINDS[name] = Kind(name, queue, roles, work, cancellable, share)
        return work

    return declare
