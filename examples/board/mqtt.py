"""A small MQTT 3.1.1 client that only publishes. It uses asyncio, so it never blocks the nose."""

import asyncio

# The first byte of each kind of packet.
_CONNECT = 0x10
_PUBLISH_RETAINED = 0x31
_PING = 0xC0
_CONNECTED = b"\x20\x02\x00\x00"
_PING_ANSWER = b"\xd0\x00"

# The flags of a CONNECT packet.
_CLEAN_SESSION = 0x02
_RETAINED_WILL = 0x24
_USER_AND_PASSWORD = 0xC0

KEEP_ALIVE_S = 60
TIMEOUT_S = 10


class Client:
    """Each method but `close` raises OSError if the broker is gone, silent or refuses."""

    def __init__(self):
        self._stream = None

    async def connect(self, host, port, name, will, user="", password=""):
        """Connect as `name`. The broker publishes `will`, a (topic, text), if the link breaks."""
        self._stream, _ = await _in_time(asyncio.open_connection(host, port))
        flags = _CLEAN_SESSION | _RETAINED_WILL | (_USER_AND_PASSWORD if user else 0)
        body = _text("MQTT") + bytes((4, flags)) + KEEP_ALIVE_S.to_bytes(2, "big")
        for text in (name,) + will + ((user, password) if user else ()):
            body += _text(text)
        await self._send(_CONNECT, body)
        answer = await _in_time(self._stream.readexactly(len(_CONNECTED)))
        if answer != _CONNECTED:
            raise OSError("the broker refused with code %d. Check the password" % answer[-1])

    async def publish(self, topic, text):
        """Publish `text`. The broker keeps it for whoever subscribes later."""
        await self._send(_PUBLISH_RETAINED, _text(topic) + text.encode())

    async def ping(self):
        """Check that the broker is still there. Call this at least every KEEP_ALIVE_S."""
        await self._send(_PING, b"")
        if await _in_time(self._stream.readexactly(len(_PING_ANSWER))) != _PING_ANSWER:
            raise OSError("the broker's answer was garbled")

    async def close(self):
        stream, self._stream = self._stream, None
        if stream:
            await stream.wait_closed()

    async def _send(self, kind, body):
        # The length is sent seven bits at a time. The top bit says that more bits follow.
        header, length = [kind], len(body)
        while length > 0x7F:
            header.append(0x80 | length & 0x7F)
            length >>= 7
        self._stream.write(bytes(header + [length]) + body)
        await _in_time(self._stream.drain())


def _text(text):
    data = text.encode()
    return len(data).to_bytes(2, "big") + data


async def _in_time(job):
    try:
        return await asyncio.wait_for(job, TIMEOUT_S)
    except (asyncio.TimeoutError, EOFError):
        raise OSError("the broker does not answer")
