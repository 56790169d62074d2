import socket
import time
from contextlib import suppress
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from unittest.mock import Mock

import pytest
from django.db import transaction
from django.utils import timezone
from standardwebhooks import Webhook as Verifier

from apps.accounts.models import Role
from apps.interop.webhooks import outbox, sender, transport
from apps.interop.webhooks.models import Delivery, Webhook
from apps.jobs.models import Job, Queue
from apps.jobs.recovery import MOST_INTERRUPTIONS, sweep
from apps.triage.models import Casualty, Incident
from radweb.demo.client import Client
from tests.driver import Driver
from tests.jobs.running import run_queued_jobs
from tests.services import wait_until


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        with suppress(OSError):
            for _ in range(self.server.trickled_headers):
                self.send_header("Padding", "x")
                self.flush_headers()
                time.sleep(0.05)
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status, server.trickled_headers = [], 204, 0
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def api(member):
    return Driver(member)


@pytest.fixture
def hook(api, receiver):
    return api.post("webhooks/", url=receiver.url).json()


def decide(api, incident, tag="private-tag"):
    casualty = api.create("casualties", incident=incident, casualty=tag)
    assert api.post(f"casualties/{casualty}/override/", decision="borderline", reason="Vomited").status_code == 200
    return casualty


def last_in_log(api, hook):
    return api.get(f"webhooks/{hook['id']}/deliveries/")["results"][-1]


def let_time_pass():
    Webhook.objects.update(free_at=timezone.now())
    Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())


def test_a_changed_decision_arrives_once_signed_and_with_ids_only(api, hook, receiver):
    incident = api.create("incidents", name="Harbour")
    casualty = decide(api, incident)
    sender.send_due()
    sender.send_due()
    [(body, headers)] = receiver.received
    message = Verifier(hook["secret"]).verify(body, headers)
    assert message["type"] == "decision.changed"
    assert message["data"] == {"incident": incident, "casualties": [casualty], "simulated": False}
    assert last_in_log(api, hook).items() >= {"state": "delivered", "message_id": headers["webhook-id"]}.items()


def test_an_undone_change_sends_nothing(api, hook):
    with transaction.atomic():
        decide(api, api.create("incidents", name="Harbour"))
        assert Delivery.objects.exists()
        transaction.set_rollback(True)
    assert not Delivery.objects.exists()


def test_drills_go_only_to_those_who_ask(api, hook, receiver):
    asking = api.create("webhooks", url=receiver.url, drills=True)
    drill = api.create("incidents", name="Drill", simulated=True)
    decide(api, drill)
    api.patch(f"incidents/{drill}/", threshold_gy=3)
    run_queued_jobs()
    written = Delivery.objects.order_by("pk").values_list("webhook", "event", "data__simulated")
    assert list(written) == [(asking, "decision.changed", True), (asking, "job.finished", True)]


def test_another_team_hears_only_of_incidents_opened_to_it(api, client_for, other_team, receiver):
    theirs = Driver(client_for(other_team)).create("webhooks", url=receiver.url)
    incident = Incident.objects.get(pk=api.create("incidents", name="Harbour"))
    decide(api, incident.pk, "A")
    incident.opened_to.add(other_team)
    shared = decide(api, incident.pk, "B")
    assert list(Delivery.objects.values_list("webhook", "data__casualties")) == [(theirs, [shared])]


def test_every_way_in_which_a_job_ends_is_reported(api, hook, team):
    def job(kind="triage.ingest", **fields):
        return Job.objects.create(team=team, created_by=api.client.user, kind=kind, **fields).pk

    cancelled = job()
    api.post(f"jobs/{cancelled}/cancel/")
    abandoned = job(state="running", cancel_requested=True)
    given_up = job(state="running", interruptions=MOST_INTERRUPTIONS - 1)
    sweep(Queue.TRIAGE)
    done = job("triage.rethreshold", arguments={"incident_id": api.create("incidents", name="Harbour")})
    run_queued_jobs()
    assert sorted(Delivery.objects.values_list("data__job", "data__state")) == [
        (cancelled, "cancelled"),
        (abandoned, "cancelled"),
        (given_up, "failed"),
        (done, "succeeded"),
    ]


def test_many_changes_take_few_queries_and_messages(api, receiver, django_assert_num_queries):
    incident, casualties = api.create("incidents", name="Harbour"), [Casualty(pk=1)] * 100_000
    with django_assert_num_queries(1):
        outbox.note_changed_decisions(incident, casualties)
    api.create("webhooks", url=receiver.url)
    with django_assert_num_queries(3):
        outbox.note_changed_decisions(incident, casualties)
    assert Delivery.objects.count() == 100


def test_a_redirect_is_a_failure_retried_ever_later_then_given_up_and_resent(api, hook, receiver, monkeypatch):
    monkeypatch.setattr(sender, "MOST_ATTEMPTS", 3)
    receiver.status = 307
    api.post(f"webhooks/{hook['id']}/ping/")
    waits = []
    for _ in range(3):
        let_time_pass()
        sender.send_due()
        delivery = Delivery.objects.get()
        waits.append(delivery.due_at and (delivery.due_at - delivery.attempted_at).seconds)
    assert (waits, delivery.state, delivery.outcome) == ([10, 20, None], "failed", "HTTP 307")

    receiver.status = 200
    api.post(f"webhooks/{hook['id']}/resend/")
    let_time_pass()
    sender.send_due()
    assert [headers["webhook-id"] for _, headers in receiver.received] == [str(delivery.message_id)] * 4
    assert last_in_log(api, hook)["state"] == "delivered"

    Delivery.objects.update(created_at=timezone.now() - timedelta(days=31))
    sender.prune_log()
    assert not Delivery.objects.exists()


def test_a_trickling_receiver_is_cut_off_and_rests(api, hook, receiver, monkeypatch):
    monkeypatch.setattr(transport, "TIME_LIMIT_S", 0.3)
    receiver.trickled_headers = 90
    for _ in range(2):
        api.post(f"webhooks/{hook['id']}/ping/")
    started = time.monotonic()
    sender.send_due()
    assert time.monotonic() - started < 4
    assert list(Delivery.objects.order_by("pk").values_list("outcome", flat=True)) == ["No answer within 0.3 s", ""]


def test_unsafe_addresses_are_refused_without_a_connection(api, hook, monkeypatch):
    connect = Mock(side_effect=AssertionError)
    monkeypatch.setattr(transport, "socket", Mock(wraps=socket, create_connection=connect))
    transport.socket.getaddrinfo = Mock(return_value=[(0, 0, 0, "", ("169.254.7.7", 80))])
    hosts = ["169.254.7.7", "[fe80::7]", "[::ffff:169.254.7.7]", "0.0.0.0", "a:b@localhost", "localhost:x", "a b", ""]
    for url in ["ftp://localhost/", *(f"http://{host}/" for host in hosts)]:
        assert "url" in api.post("webhooks/", url=url).json()["fields"], url

    api.post(f"webhooks/{hook['id']}/ping/")
    sender.send_due()
    assert last_in_log(api, hook)["outcome"].startswith("Link-local")
    connect.assert_not_called()


def test_an_administrator_sets_one_on_a_page_and_sees_its_secret_once(api, member, client_for, team, receiver):
    page = f"/teams/{team.pk}/webhooks/"
    assert page in member.get(f"/teams/{team.pk}/").text
    assert "Choose jobs, decisions or both" in member.post(page, {"url": receiver.url}).text
    created = member.post(page, {"url": receiver.url, "decisions": "on"})
    webhook = Webhook.objects.get(jobs=False, decisions=True, drills=False)
    assert webhook.secret in created.text
    api.post(f"webhooks/{webhook.pk}/ping/")
    for path in (page, webhook.get_absolute_url(), "/api/v1/webhooks/", f"/api/v1/webhooks/{webhook.pk}/"):
        text = member.get(path).text
        assert receiver.url in text
        assert webhook.secret not in text

    physicist = client_for(team, Role.PHYSICIST)
    assert physicist.get(page).status_code == Driver(physicist).post("webhooks/", url=receiver.url).status_code == 403
    assert physicist.get(webhook.get_absolute_url()).status_code == 404

    assert member.delete(f"/api/v1/webhooks/{webhook.pk}/").status_code == 204
    decide(api, api.create("incidents", name="Harbour"))
    assert not Delivery.objects.exists()


def test_real_workers_send_without_being_asked(running_radweb, receiver):
    api = Client(running_radweb.url, running_radweb.command("token", "admin"))
    hook = api.post("webhooks/", url=receiver.url)
    try:
        api.post(f"webhooks/{hook['id']}/ping/")
        wait_until(lambda: receiver.received, seconds=30)
        assert Verifier(hook["secret"]).verify(*receiver.received[0])["type"] == "ping"
    finally:
        api.request("DELETE", f"webhooks/{hook['id']}/")


def test_a_form_that_leaves_out_a_choice_gets_its_default(member, receiver):
    hook = member.post("/api/v1/webhooks/", {"url": receiver.url, "jobs": "false"}).json()
    assert (hook["jobs"], hook["decisions"], hook["drills"]) == (False, True, False)
