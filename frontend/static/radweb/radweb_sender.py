#!/usr/bin/env python3
"""Watches a spectrometer's folder, sends each new scan to radweb once, and shows each person's decision.

    python radweb_sender.py FOLDER --url https://radweb.example.org --incident 3 --instrument 1

It needs Python 3.8 or later and nothing else. The API token comes from --token-file, else from the environment
variable RADWEB_TOKEN, else it is asked for.
"""

from __future__ import annotations

import argparse
import getpass
import hashlib
import http.client
import io
import json
import os
import re
import sqlite3
import ssl
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

POLL_SECONDS = 0.5
TIMEOUT_SECONDS = 60
LONGEST_PAUSE_SECONDS = 30
LONE_HALF_SECONDS = 60
BATCH_BYTES = 16 * 2**20
BATCH_SCANS = 1000
LARGEST_FILE_BYTES = 2**28
SMALLEST_PIECE_BYTES, LARGEST_PIECE_BYTES = 2**14, 2**20
PEOPLE_RECHECKED = 200
UPLOADING_ROLES = {"operator", "physicist"}

SERVER_ADDRESS = re.compile(r"https?://(\w[\w.-]*|\[[^]]+\])(:\d{1,5})?(/[!-~]*)?")
PAIRS = {".dsc": ".dta", ".par": ".spc"}
DESCRIPTOR_OF = {".dsc": ".dsc", ".dta": ".dsc", ".xgf": ".dsc", ".ygf": ".dsc", ".par": ".par", ".spc": ".par"}
UNEVEN_AXIS = re.compile(rb"(?:^|[\r\n])([XY])TYP\s+IGD")
MANIFEST = re.compile(r"(^|/)manifest[^/]*\.(csv|tsv|txt|xlsx)$", re.IGNORECASE)
CLUTTER = re.compile(r"^[.~$]|^(thumbs\.db|desktop\.ini|__macosx)$|(~|\.(tmp|part|crdownload|lnk|py))$", re.IGNORECASE)


class Stop(Exception):
    """Something that only the operator can put right."""


class LinkDown(Exception):
    """Something that may pass."""


class Refused(Stop):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"The server refused: {detail}")
        self.status = status


def say(message: str) -> None:
    print(time.strftime("%H:%M:%S"), "".join(c if c.isprintable() else " " for c in message), flush=True)


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the token to another address."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


class Server:
    def __init__(self, url: str, token: str, cafile: str | None) -> None:
        self.url, self.token, self.has_answered = url.rstrip("/"), token, False
        try:
            context = ssl.create_default_context(cafile=cafile)
        except OSError as error:
            raise Stop(f"{cafile} cannot be read as a PEM certificate ({error.strerror}). Check --cafile.") from None
        self.opener = urllib.request.build_opener(NoRedirects, urllib.request.HTTPSHandler(context=context))

    def call(self, method: str, route: str, body: bytes | None = None, kind: str = "application/octet-stream") -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        status, content = self._exchange(
            urllib.request.Request(f"{self.url}/api/v1/{route}", body, headers, method=method)
        )
        if status >= 500 or status in (408, 429):
            raise LinkDown(f"it answered {status}")
        try:
            answer = None if status == 204 else json.loads(content)
        except ValueError:
            # Once the address is known to be right, this is a proxy or a network's sign-in page.
            fault = LinkDown if self.has_answered else Stop
            raise fault(f"{self.url} answered {status}, but not as radweb does. Check --url") from None
        self.has_answered = True
        if status == 401:
            raise Stop("The token is wrong, expired or revoked. Make a new one on your account page.")
        if status >= 300:
            raise Refused(status, (answer or {}).get("detail", "no reason given"))
        return answer

    def _exchange(self, request: urllib.request.Request) -> tuple[int, bytes]:
        try:
            try:
                response = self.opener.open(request, timeout=TIMEOUT_SECONDS)
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                return response.getcode(), response.read()
        except (OSError, http.client.HTTPException) as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, ssl.SSLCertVerificationError) and not self.has_answered:
                raise Stop(
                    f"The server's certificate is not trusted ({reason.verify_message}). Give it with --cafile."
                ) from None
            hint = "" if self.has_answered else "; it has not answered yet, so check --url, and its http or https"
            raise LinkDown(f"{reason}{hint}") from None

    def get(self, route: str) -> Any:
        return self.call("GET", route)

    def find(self, route: str) -> Any:
        try:
            return self.get(route)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def rows(self, collection: str, query: str) -> Iterator[Any]:
        while query:
            page = self.get(f"{collection}/?{query}")
            yield from page["results"]
            query = urllib.parse.urlsplit(page["next"] or "").query

    def post(self, route: str, **fields: Any) -> Any:
        boundary = uuid.uuid4().hex
        body = "".join(
            f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'
            for name, value in fields.items()
            if value is not None
        )
        return self.call(
            "POST", route, f"{body}--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"
        )


class Item(NamedTuple):
    """The files that travel together: one scan, or one manifest."""

    name: str
    stamps: dict[str, tuple[int, int]]
    """Each file's size and time, by its path in the watched folder."""

    @property
    def signature(self) -> str:
        return repr(sorted(self.stamps.items()))

    @property
    def folder(self) -> str:
        return self.name[: self.name.rfind("/") + 1]

    @property
    def is_manifest(self) -> bool:
        return bool(MANIFEST.search(self.name))


def suffix_of(path: str) -> str:
    return Path(path).suffix.lower()


class Folder:
    def __init__(self, root: Path, settle_seconds: float) -> None:
        self.root, self.settle_seconds = root, settle_seconds
        self.unchanged_since: dict[tuple[str, str], float] = {}
        self.looked_at = self.look_seconds = 0.0
        self.warnings: set[str] = set()

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.add(message)
            say(message)

    def look(self) -> list[Item]:
        """Every item, oldest first."""
        started = time.monotonic()
        groups: dict[str, Item] = {}
        for path, stamp in self._walk(""):
            suffix = suffix_of(path)
            name = path[: -len(suffix)] + DESCRIPTOR_OF[suffix] if suffix in DESCRIPTOR_OF else path
            groups.setdefault(name, Item(name, {})).stamps[path] = stamp
        self.looked_at = time.monotonic()
        self.look_seconds = self.looked_at - started
        versions = [(item.name, item.signature) for item in groups.values()]
        self.unchanged_since = {version: self.unchanged_since.get(version, self.looked_at) for version in versions}
        return sorted(groups.values(), key=lambda item: max(written for _, written in item.stamps.values()))

    def _walk(self, folder: str) -> Iterator[tuple[str, tuple[int, int]]]:
        try:
            with os.scandir(self.root / folder) as listing:
                entries = [entry for entry in listing if not CLUTTER.search(entry.name)]
        except OSError as error:
            self.warn(f"{self.root / folder} cannot be read: {error.strerror}")
            return
        for entry in entries:
            path = folder + entry.name
            if re.search("[\ud800-\udfff]", path):
                self.warn(f"Not sent: {path!a}. Its name is not valid text, so rename it.")
            elif entry.is_dir(follow_symlinks=False):
                yield from self._walk(path + "/")
            elif entry.is_file() and (stamp := self._stamp(path)):
                yield path, stamp

    def _stamp(self, path: str) -> tuple[int, int] | None:
        # On Windows a folder's listing keeps the old size of a file that is still open, so each file is asked.
        try:
            status = (self.root / path).stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    def quiet_seconds(self, item: Item) -> float:
        return self.looked_at - self.unchanged_since[item.name, item.signature]

    def is_settled(self, item: Item) -> bool:
        return self.quiet_seconds(item) >= self.settle_seconds

    def read(self, item: Item) -> dict[str, bytes] | None:
        """The item's files, if all of them are there and completely written."""
        if not self.is_settled(item):
            return None
        if suffix_of(item.name) == ".zip" or any(size > LARGEST_FILE_BYTES for size, _ in item.stamps.values()):
            self.warn(f"Not sent: {item.name}. Upload archives and very large files on the incident's page.")
            return None
        try:
            files = {path: (self.root / path).read_bytes() for path in sorted(item.stamps)}
        except OSError as error:
            self.warn(f"Waiting: {item.name} cannot be read: {error.strerror}")
            return None
        if any(self._stamp(path) != stamp for path, stamp in item.stamps.items()):
            return None
        if missing := missing_suffixes(item.name, files):
            if self.quiet_seconds(item) > LONE_HALF_SECONDS:
                half = f"the {' and '.join(map(str.upper, missing))} file of {item.name} is missing or empty"
                self.warn(f"Waiting: {half}." if suffix_of(item.name) in PAIRS else f"Waiting: {item.name} is empty.")
            return None
        return files


def missing_suffixes(name: str, files: dict[str, bytes]) -> list[str]:
    written = {suffix_of(path): content for path, content in files.items() if content}
    main = suffix_of(name)
    needed = {main, PAIRS.get(main, main)}
    needed.update(f".{axis.decode().lower()}gf" for axis in UNEVEN_AXIS.findall(written.get(".dsc", b"")))
    return sorted(needed - set(written))


def digest_of(files: dict[str, bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in files.values())).hexdigest()


def pack(files: dict[str, bytes]) -> bytes:
    """The server strips a folder that holds every file, so it is given one that is not a person's."""
    root = "radweb_sender/" if all("/" in path for path in files) else ""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            archive.writestr(zipfile.ZipInfo(root + path), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


class Batch(NamedTuple):
    key: str
    scans: int
    has_new_manifest: bool
    part: int | None
    upload: int | None


class Journal:
    """What has been sent. Scans are noted in the transaction that stores their batch, so a crash loses none."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self.database = sqlite3.connect(str(path), timeout=1)
            self.database.executescript(
                """PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS incident (id);
                CREATE TABLE IF NOT EXISTS items (name PRIMARY KEY, signature, digest);
                CREATE TABLE IF NOT EXISTS batches (key PRIMARY KEY, scans, has_new_manifest, part, upload, archive);
                CREATE TABLE IF NOT EXISTS people (id PRIMARY KEY, line);
                COMMIT;"""
            )
        except sqlite3.Error as error:
            raise Stop(f"{path} cannot be used ({error}). Is another sender watching this folder?") from None
        self.signatures = dict(self.database.execute("SELECT name, signature FROM items"))

    def _value(self, query: str, *values: Any) -> Any:
        row = self.database.execute(query, values).fetchone()
        return row[0] if row else None

    def _change(self, statement: str, *values: Any) -> None:
        with self.database:
            self.database.execute(statement, values)

    def bind(self, incident: int) -> None:
        """Keeps one incident's scans, such as a drill's, out of the next."""
        earlier = self._value("SELECT id FROM incident")
        if earlier not in (None, incident) and self.signatures:
            raise Stop(
                f"This folder's scans went to incident {earlier}. Watch a new folder, "
                f"or name a new file with --state to send all of them to incident {incident}."
            )
        self._change("REPLACE INTO incident (rowid, id) VALUES (1, ?)", incident)

    def digest(self, item: Item) -> str | None:
        return self._value("SELECT digest FROM items WHERE name = ?", item.name)

    def note(self, items: list[tuple[Item, str]], batch: Batch, archive: bytes | None) -> None:
        with self.database:
            rows = [(item.name, item.signature, digest) for item, digest in items]
            self.database.executemany("REPLACE INTO items VALUES (?, ?, ?)", rows)
            if archive:
                self.database.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)", (*batch, archive))
        self.signatures.update((name, signature) for name, signature, _ in rows)

    def batches(self) -> list[Batch]:
        query = "SELECT key, scans, has_new_manifest, part, upload FROM batches ORDER BY rowid"
        return [Batch(*row) for row in self.database.execute(query)]

    def archive(self, batch: Batch) -> bytes:
        return self._value("SELECT archive FROM batches WHERE key = ?", batch.key)

    def begun(self, batch: Batch, part: int) -> None:
        self._change("UPDATE batches SET part = ? WHERE key = ?", part, batch.key)

    def delivered(self, batch: Batch, upload: int) -> None:
        self._change("UPDATE batches SET upload = ?, archive = NULL WHERE key = ?", upload, batch.key)

    def reported(self, batch: Batch) -> None:
        self._change("DELETE FROM batches WHERE key = ?", batch.key)

    def latest_people(self) -> list[int]:
        query = "SELECT id FROM people ORDER BY rowid DESC LIMIT ?"
        return [person for (person,) in self.database.execute(query, [PEOPLE_RECHECKED])]

    def last_shown(self, person: int) -> str | None:
        return self._value("SELECT line FROM people WHERE id = ?", person)

    def shown(self, person: int, line: str) -> None:
        self._change("REPLACE INTO people VALUES (?, ?)", person, line)


def describe(casualty: dict[str, Any]) -> str:
    line = f"{casualty['casualty']}: {casualty['decision'].replace('_', ' ').upper()}"
    if casualty["dose_gy"] is not None:
        line += ", {dose_gy:.1f} Gy ({dose_low_gy:.1f} to {dose_high_gy:.1f})".format(**casualty)
    line += ", {scans_valid} of {scans_total} scans valid.".format(**casualty)
    notes = filter(None, [casualty.get("advice"), *casualty["reasons"]])
    sentences = [f"{note[0].upper()}{note[1:].rstrip('.')}." for note in notes]
    return " ".join([line, *sentences, *(["[SIMULATED]"] if casualty["simulated"] else [])])


class Sender:
    def __init__(self, options: argparse.Namespace, server: Server, folder: Folder, journal: Journal) -> None:
        self.options, self.server, self.folder, self.journal = options, server, folder, journal
        self.piece_bytes = LARGEST_PIECE_BYTES // 4
        self.pause = 0.0
        self.checked = False

    def run(self) -> None:
        while True:
            try:
                if not self.checked:
                    self.check()
                self.step()
            except LinkDown as fault:
                self.piece_bytes = max(self.piece_bytes // 2, SMALLEST_PIECE_BYTES)
                self.pause = min(max(2 * self.pause, POLL_SECONDS), LONGEST_PAUSE_SECONDS)
                say(f"No link to the server ({fault}). Nothing is lost. Trying again in {self.pause:g} s.")
                time.sleep(self.pause)
            else:
                if self.pause:
                    say("The link is back.")
                self.pause = 0
                # A very full folder must leave the processor to the spectrometer's own program.
                time.sleep(max(POLL_SECONDS, 3 * self.folder.look_seconds))

    def check(self) -> None:
        """Finds a wrong option now, and not when the first person has been measured."""
        user = self.server.find("me/")
        if user is None:
            raise Stop(f"{self.server.url} is not the server's address. End --url at its name or port.")
        incident, instrument = self._chosen("incident"), self._chosen("instrument")
        teams = [team for team in user["teams"] if team["id"] in (incident["team"], *incident["opened_to"])]
        if not any(UPLOADING_ROLES.intersection(team["roles"]) for team in teams):
            raise Stop(f"{user['username']} may not send scans to {incident['name']}. Use an operator's token.")
        if instrument["simulated"] and not incident["simulated"]:
            raise Stop(f"{instrument['name']} is simulated, and {incident['name']} is no drill. Check --instrument.")
        self.journal.bind(self.options.incident)
        self.checked = True
        say(f"Watching {self.folder.root} for {incident['name']}, measured on {instrument['name']}. Ctrl+C stops.")

    def _chosen(self, kind: str) -> Any:
        number = getattr(self.options, kind)
        row = self.server.find(f"{kind}s/{number}/")
        if row is None:
            raise Stop(f"There is no {kind} {number} that this token's user can see. Check --{kind}.")
        return row

    def step(self) -> None:
        if all(batch.upload for batch in self.journal.batches()):
            self.collect()
        for batch in self.journal.batches():
            self.report(batch, batch.upload or self.deliver(batch))

    def collect(self) -> None:
        """Stores the next batch in the journal."""
        items = self.folder.look()
        manifests = [item for item in items if item.is_manifest]
        # A manifest can say whose a scan is, so no scan overtakes one that is being saved.
        if not all(map(self.folder.is_settled, manifests)):
            return
        scans = [item for item in items if not item.is_manifest]
        noted: list[tuple[Item, str]] = []
        new: list[Item] = []
        files: dict[str, bytes] = {}
        size = 0
        for item in manifests + scans:
            if size >= BATCH_BYTES or len(new) >= BATCH_SCANS:
                break
            if self.journal.signatures.get(item.name) != item.signature and (content := self.folder.read(item)):
                digest = digest_of(content)
                noted.append((item, digest))
                if digest != self.journal.digest(item):
                    new.append(item)
                    files.update(content)
                    size += sum(map(len, content.values()))
        if not noted:
            return
        new_scans = [item for item in new if not item.is_manifest]
        for manifest in manifests if new_scans else ():
            is_above = any(scan.folder.startswith(manifest.folder) for scan in new_scans)
            if is_above or not any(scan.folder.startswith(manifest.folder) for scan in scans):
                content = self.folder.read(manifest)
                if content is None and is_above and manifest.stamps[manifest.name][0]:
                    return
                files.update(content or {})
        batch = Batch(uuid.uuid4().hex, len(new_scans), len(new) > len(new_scans), None, None)
        self.journal.note(noted, batch, pack(files) if new else None)

    def deliver(self, batch: Batch) -> int:
        """The server lets a part into one upload only, and says which, so a lost answer repeats nothing."""
        archive = self.journal.archive(batch)
        contents = f"{batch.scans} scan{'' if batch.scans == 1 else 's'}" if batch.scans else "the manifest"
        part = batch.part and self.server.find(f"parts/{batch.part}/")
        if not part or part["key"] != batch.key:
            part = self.server.post("parts/", name="sender.zip", size=len(archive), key=batch.key)
            self.journal.begun(batch, part["id"])
        route = f"parts/{part['id']}/"
        while (offset := part["offset"]) < len(archive):
            say(f"Sending {contents}: {offset / len(archive):.0%} of {len(archive) / 1e6:.2f} MB")
            started = time.monotonic()
            part = self.server.call("PUT", f"{route}?offset={offset}", archive[offset : offset + self.piece_bytes])
            self.pause = min(self.pause, POLL_SECONDS)
            if time.monotonic() - started < TIMEOUT_SECONDS / 10:
                self.piece_bytes = min(2 * self.piece_bytes, LARGEST_PIECE_BYTES)
        if part["sha256"] != hashlib.sha256(archive).hexdigest():
            self.server.call("DELETE", route)
            raise LinkDown("the scans were damaged on the way")
        upload = part["upload"] or self._submit(part["id"])
        self.journal.delivered(batch, upload)
        say(f"Stored {contents} as upload {upload}.")
        return upload

    def _submit(self, part: int) -> int:
        choices = {name: getattr(self.options, name) for name in ("instrument", "field_unit", "frequency_ghz")}
        try:
            return self.server.post(f"incidents/{self.options.incident}/uploads/", parts=part, **choices)["id"]
        except Refused as refusal:
            if refusal.status == 409 and (upload := self.server.get(f"parts/{part}/")["upload"]):
                return upload
            raise

    def report(self, batch: Batch, upload_id: int) -> None:
        """Shows what came of an upload, once its analysis has ended."""
        route = f"uploads/{upload_id}/"
        upload = self.server.get(route)
        job = self.server.get(f"jobs/{upload['job']}/")
        if job["state"] in ("queued", "running"):
            return
        if job["state"] != "succeeded":
            reason = job["error"]["detail"] if job["error"] else "It was cancelled."
            say(f"NOT ANALYSED: {reason} See {self.server.url}/{route}")
        # Read again: the job may have ended since the upload was fetched.
        for rejected in self.server.get(route)["rejected"]:
            if batch.has_new_manifest or not MANIFEST.search(rejected["file"]):
                say("REJECTED {file}: {reason}".format(**rejected))
        measured = {scan["casualty"] for scan in self.server.rows("scans", f"upload={upload_id}&page_size=1000")}
        for person in sorted(measured.union(self.journal.latest_people() if batch.has_new_manifest else ())):
            if casualty := self.server.find(f"casualties/{person}/"):
                self._show(casualty)
        # An upload can undo a clearance without adding a scan: by files that cannot be read, or another's copies.
        recalled = {"incident": self.options.incident, "recalled": "true", "updated_since": upload["created_at"]}
        for casualty in self.server.rows("casualties", urllib.parse.urlencode(recalled)):
            if self.journal.last_shown(casualty["id"]):
                self._show(casualty)
        self.journal.reported(batch)

    def _show(self, casualty: dict[str, Any]) -> None:
        if (line := describe(casualty)) != self.journal.last_shown(casualty["id"]):
            say(line)
            self.journal.shown(casualty["id"], line)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("folder", type=Path, help="where the spectrometer saves its scans")
    parser.add_argument("--url", required=True, help="the server's address")
    parser.add_argument("--incident", type=int, required=True, help="the incident's id")
    parser.add_argument("--instrument", type=int, required=True, help="this spectrometer's id")
    parser.add_argument("--token-file", type=Path, help="a file that holds the API token")
    parser.add_argument("--cafile", help="the server's own certificate or its authority's, as PEM")
    parser.add_argument("--field-unit", choices=["mT", "G"], help="for files that name none")
    parser.add_argument("--frequency-ghz", type=float, help="for files that have none")
    parser.add_argument("--settle", type=float, default=3, help="seconds for which a file must stay unchanged (3)")
    parser.add_argument("--state", type=Path, help="the record of what was sent (default: under ~/.radweb-sender)")
    options = parser.parse_args()
    if not SERVER_ADDRESS.fullmatch(options.url):
        parser.error("--url must be like https://radweb.example.org or http://127.0.0.1:8000")
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    options.folder = options.folder.resolve()
    if options.state is None:
        name = hashlib.sha256(os.fsencode(os.path.normcase(options.folder))).hexdigest()[:16]
        options.state = Path.home() / ".radweb-sender" / f"{name}.sqlite3"
    if options.folder in options.state.resolve().parents:
        parser.error("--state must lie outside the watched folder")
    if options.token_file and options.folder in options.token_file.resolve().parents:
        parser.error("--token-file must lie outside the watched folder, or it would be sent")
    return options


def read_token(file: Path | None) -> str:
    if file:
        content = file.read_bytes()
        # PowerShell's redirection writes UTF-16.
        token = content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8-sig", "replace")
    else:
        token = os.environ.get("RADWEB_TOKEN") or (getpass.getpass("API token: ") if sys.stdin.isatty() else "")
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise Stop("An API token is needed. Put it, and nothing else, in RADWEB_TOKEN or in the --token-file.")
    return token.strip()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = parse_options()
    try:
        server = Server(options.url, read_token(options.token_file), options.cafile)
        Sender(options, server, Folder(options.folder, options.settle), Journal(options.state)).run()
    except (Stop, OSError, sqlite3.Error) as error:
        sys.exit(f"Stopped. {error}")
    except KeyboardInterrupt:
        say("Stopped. The next start goes on from here.")


if __name__ == "__main__":
    main()
