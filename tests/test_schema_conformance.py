"""Schemathesis calls every operation of the schema. `RADWEB_FUZZ_EXAMPLES=50` makes it a long search."""

import os
import socket

import pytest
import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings, strategies
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from apps.accounts.services.tokens import create_token
from tests.samples import one_of_everything  # noqa: F401

EXAMPLES = int(os.getenv("RADWEB_FUZZ_EXAMPLES", "3"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
SAMPLE_OF_REFERENCE = {
    "incident": "incidents",
    "instrument": "instruments",
    "patient": "patients",
    "series": "image-series",
    "session": "respiratory-sessions",
    "team": "teams",
}


@pytest.fixture
def application():
    """Django closes the connection after a request, which would end the test's transaction."""
    around_requests = (signals.request_started, signals.request_finished)
    for signal in around_requests:
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in around_requests:
        signal.connect(close_old_connections)


@pytest.fixture(autouse=True)
def no_network(db, monkeypatch):
    """Some operations take an address, and a generated one must never be looked up or called."""

    def refuse(*args, **kwargs):
        raise socket.gaierror("This test has no network.")

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, refuse)
    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, refuse)


def aim_at_samples(case, samples):
    """Random ids would meet nothing but 404."""
    steps = case.path.split("/")
    for name in case.path_parameters or {}:
        [step] = [index for index, step in enumerate(steps) if f"{{{name}}}" in step]
        case.path_parameters[name] = samples[steps[step - 1]].pk
    if isinstance(case.body, dict):
        case.body |= {name: samples[kind].pk for name, kind in SAMPLE_OF_REFERENCE.items() if name in case.body}


def faults_of(operation, samples, headers, served):
    faults = {}
    cases = strategies.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases)
    def call(case):
        aim_at_samples(case, samples)
        with transaction.atomic():
            response = case.call(headers=headers)
            if response.status_code < 300:
                served.add(operation.label)
            try:
                case.validate_response(response, checks=CHECKS)
            except FailureGroup as group:
                faults.update(
                    {
                        fault.title: f"{fault.message[:400]} {case.query} {case.body!r:.300}"
                        for fault in group.exceptions
                    }
                )
            transaction.set_rollback(True)

    call()
    return [f"{operation.label}: {title}: {example}" for title, example in faults.items()]


def test_no_operation_fails_or_departs_from_the_schema(application, one_of_everything):  # noqa: F811
    samples = one_of_everything
    headers = {"Authorization": f"Bearer {create_token(samples['members'], 'Schemathesis')[1]}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/?format=json", application, headers=headers)
    schema.config.generation.update(with_security_parameters=False)
    operations = [result.ok() for result in schema.get_all_operations()]
    served = set()
    faults = [fault for operation in operations for fault in faults_of(operation, samples, headers, served)]
    assert not faults, "\n".join(faults)
    assert len(served) > len(operations) / 2, "Refusals alone say little of the schema."
