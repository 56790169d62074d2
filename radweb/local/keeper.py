"""The process that runs the embedded PostgreSQL for as long as any command holds a lease on it.

It belongs to none of those commands, so they may start and die in any order.
"""

import sys
import time
from pathlib import Path

from radweb.local import cluster
from radweb.local.errors import LaunchError
from radweb.local.locks import lock

POLL_SECONDS = 0.2


def keep(server_lock_descriptor: int, leases: Path) -> int:
    cluster.create_if_missing()
    server = cluster.start_server(server_lock_descriptor)
    while server.poll() is None:
        time.sleep(POLL_SECONDS)
        with lock(leases, wait=False) as unleased:
            if unleased is not None:
                server.send_signal(cluster.FAST_SHUTDOWN)
                server.wait()
    return server.returncode


if __name__ == "__main__":
    try:
        sys.exit(keep(int(sys.argv[1]), Path(sys.argv[2])))
    except (LaunchError, OSError) as error:
        sys.exit(str(error))
