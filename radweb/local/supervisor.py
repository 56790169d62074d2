"""Keeping child processes running, and stopping them together."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from radweb.local.console import say
from radweb.local.processes import die_with_parent

GRACE_SECONDS = 5
STEADY_SECONDS = 30
LONGEST_PAUSE_SECONDS = 30


@dataclass
class Service:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    niceness: int = 0
    restart: bool = True


class Child:
    """A service's process, in a process group of its own that also holds whatever it starts."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self._process: subprocess.Popen[bytes] | None = None
        self._changed_at = 0.0
        self._pause = 0.0
        self._start()

    def tend(self) -> None:
        now = time.monotonic()
        if self._process is None:
            if self.service.restart and now >= self._changed_at + self._pause:
                self._start()
        elif (status := self._process.poll()) is not None:
            self.kill()
            failing = now - self._changed_at < STEADY_SECONDS
            self._pause = min(2 * self._pause + 0.5, LONGEST_PAUSE_SECONDS) if failing else 0
            self._changed_at = now
            if self.service.restart:
                say(f"the {self.service.name} ended with status {status}; starting it again")
            elif status:
                say(f"the {self.service.name} failed with status {status}")

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.terminate()

    def wait(self, deadline: float) -> None:
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(max(0, deadline - time.monotonic()))

    def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def _start(self) -> None:
        process = subprocess.Popen(
            self.service.command,
            env={**os.environ, **self.service.environment},
            stdin=subprocess.DEVNULL,
            process_group=0,
            preexec_fn=die_with_parent(signal.SIGKILL),
        )
        if self.service.niceness:
            os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + self.service.niceness)
        self._process = process
        self._changed_at = time.monotonic()


class Supervisor:
    def __init__(self) -> None:
        self._children: list[Child] = []

    def start(self, service: Service) -> None:
        self._children.append(Child(service))

    def tend(self) -> None:
        for child in self._children:
            child.tend()

    def stop(self) -> None:
        """Give each child a few seconds. A job that is cut short is run again at the next start."""
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            for child in self._children:
                child.ask_to_stop()
            for child in self._children:
                child.wait(deadline)
        finally:
            for child in self._children:
                child.kill()


@contextmanager
def supervising(services: Sequence[Service]) -> Iterator[Supervisor]:
    supervisor = Supervisor()
    try:
        for service in services:
            supervisor.start(service)
        yield supervisor
    finally:
        supervisor.stop()
