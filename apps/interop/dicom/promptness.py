"""Each image is a small write and a wait for its answer, which TCP's thrift would hold up for 40 ms on either side."""

import socket
from contextlib import suppress

from pynetdicom import evt


def _hurry(event: evt.Event) -> None:
    """Linux forgets QUICKACK whenever it sends, so this runs after each message."""
    if (transport := event.assoc.dul.socket) and (link := transport.socket):
        with suppress(OSError):  # The peer has gone, which the association finds out by itself.
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


PROMPTLY: evt.EventHandlerType = (evt.EVT_DATA_SENT, _hurry)
