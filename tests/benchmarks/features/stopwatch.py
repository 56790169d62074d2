import statistics
import time
from collections import defaultdict
from contextlib import contextmanager

from radweb.demo.client import Client
from tests.benchmarks.measuring import signed_in

POLL_SECONDS = 0.02
REPEATS = 5


class Stopwatch:
    """Keeps, for each feature, its seconds at each size."""

    def __init__(self, radweb):
        self.radweb, self.browser = radweb, signed_in(radweb)
        self.token = radweb.command("token", "admin")
        self.api = Client(radweb.url, self.token)
        self.seconds, self.first_seconds = defaultdict(list), {}

    @contextmanager
    def timing(self, title):
        start = time.perf_counter()
        yield
        self.seconds[title].append(time.perf_counter() - start)

    def finish(self, accepted):
        return self.api.finish(accepted, POLL_SECONDS)

    def job(self, title, route, files=None, **fields):
        with self.timing(f"Job: {title}"):
            return self.finish(self.api.upload(route, files, **fields) if files else self.api.post(route, **fields))

    def post(self, title, route, **fields):
        with self.timing(f"REST: {title}"):
            return self.api.post(route, **fields)

    def download(self, title, route):
        with self.timing(f"Download: {title}"):
            return self.api.request("GET", route).content

    def command(self, *arguments):
        with self.timing(f"Command: {arguments[0]}"):
            self.radweb.command(*arguments)

    def read(self, title, address):
        """The median. The first request, which may find caches empty, is also kept."""
        client = self.api.http if address.startswith(("/api/", "/fhir/")) else self.browser
        times = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            client.get(self.radweb.url + address).raise_for_status()
            times.append(time.perf_counter() - start)
        self.seconds[title].append(statistics.median(times))
        self.first_seconds[title] = times[0]

    def page(self, name, path):
        self.read(f"Page: {name}", f"/{path}")

    def list(self, route, query=""):
        self.read(f"List: {route.rpartition('/')[2]}", f"/api/v1/{route}/{query}")
