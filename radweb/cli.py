"""The `radweb` command."""

import argparse
import os
import sys
from importlib.metadata import version
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from radweb.local.console import say
from radweb.local.errors import LaunchError

OWN_COMMANDS = {"up", "web", "backup", "restore", "worker", "setup"}
DJANGO_COMMANDS = {
    "adduser": "create a user, and the team if it is new: adduser NAME --team T --role R",
    "token": "print a new API token: token USER",
    "verify": "check every stored file against its hash",
    "receivedicom": "receive MR and CT by C-STORE: receivedicom --host H --port N",
    "help": "list Django's commands too, or explain one: help COMMAND",
}


def port_number(text: str) -> int:
    if not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError("must be from 1 to 65535")
    return int(text)


def process_count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def add_address_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    command.add_argument("--port", type=port_number, default=8000, help="the port to listen on (default: %(default)s)")
    scheme = command.add_mutually_exclusive_group()
    scheme.add_argument("--https", action="store_const", const=True, help="encrypt on loopback too")
    scheme.add_argument("--plain-http", dest="https", action="store_const", const=False, help="never encrypt")
    command.add_argument("--certificate", type=Path, help="a PEM certificate, in place of the self-signed one")
    command.add_argument("--key", type=Path, help="that certificate's PEM key")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="radweb",
        epilog="Data lives under RADWEB_HOME. DATABASE_URL and CELERY_BROKER_URL select outside services.",
    )
    parser.add_argument("--version", action="version", version=version("radweb"))
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    up = commands.add_parser("up", help="set up whatever is missing; run the database, workers and web server")
    up.add_argument("--demo", action="store_true", help="run a simulated drill to look at")
    add_address_options(up)
    add_address_options(commands.add_parser("web", help="run the web server by itself"))

    worker = commands.add_parser("worker", help="run workers by themselves")
    worker.add_argument("queues", nargs="+", choices=["triage", "bulk", "analysis", "training"])
    worker.add_argument("--concurrency", type=process_count, help="jobs at once (default: 1 for training, else 2)")

    backup = commands.add_parser("backup", help="write a complete, verified copy of the data, even while running")
    backup.add_argument("file", type=Path)

    restore = commands.add_parser("restore", help="load a backup")
    restore.add_argument("file", type=Path)
    restore.add_argument("--replace", action="store_true", help="overwrite the present data, after backing it up")

    commands.add_parser("setup", help="fetch and prepare everything, so that no later start needs a network")
    for name, summary in DJANGO_COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def run(arguments: list[str]) -> None:
    if arguments == ["help"]:
        build_parser().print_help()
    elif arguments[:1] == ["help"] and arguments[1] in OWN_COMMANDS:
        arguments = [arguments[1], "--help"]
    # The imports wait until they are needed, so that --help and a mistyped option answer at once.
    if arguments and arguments[0] not in OWN_COMMANDS and not arguments[0].startswith("-"):
        from radweb.local.commands import run_django_command

        run_django_command(arguments[0], arguments[1:])
        return
    options = build_parser().parse_args(arguments or ["--help"])
    from radweb.backups import restoring, taking
    from radweb.local import launch
    from radweb.local.listening import ListeningOptions

    if options.command in ("up", "web"):
        listening = ListeningOptions(options.host, options.port, options.https, options.certificate, options.key)
        if options.command == "up":
            launch.up(listening, demo=options.demo)
        else:
            launch.web(listening)
    elif options.command == "backup":
        taking.backup(options.file)
    elif options.command == "restore":
        restoring.restore(options.file, replace=options.replace)
    elif options.command == "worker":
        launch.worker(options.queues, options.concurrency)
    else:
        launch.setup()


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "radweb.settings")
    try:
        run(sys.argv[1:])
    except (LaunchError, ImproperlyConfigured, PermissionError) as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
