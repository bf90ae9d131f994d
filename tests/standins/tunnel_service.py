"""Stands in for cloudflared or tailscale, and for the service behind it: ends TLS on loopback and
passes the rest to the port in its last argument.

$STANDIN_CERT holds its certificate and key. $STANDIN_BANNER is printed with {url} filled in, and
again at a new address on SIGUSR1. From SIGUSR2 on it answers new callers with 429, and adds a
line to $STANDIN_CERT.refused for each.
"""

import asyncio
import contextlib
import os
import signal
import ssl
import sys
from pathlib import Path

TARGET = int(sys.argv[-1].rpartition(":")[2])
CERT = os.environ["STANDIN_CERT"]
full = asyncio.Event()


async def pump(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()


async def refuse(reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n")
    writer.close()
    with Path(f"{CERT}.refused").open("a") as log:
        log.write("429\n")


async def carry(near_reader, near_writer):
    if full.is_set():
        await refuse(near_reader, near_writer)
        return
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", TARGET)
    await asyncio.gather(pump(near_reader, far_writer), pump(far_reader, near_writer))


async def main():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(CERT)
    renamed = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, renamed.set)
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR2, full.set)
    old = None
    while True:
        server = await asyncio.start_server(carry, "127.0.0.1", 0, ssl=tls)
        if old:
            old.close()
        url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        print(os.environ.get("STANDIN_BANNER", "{url}").format(url=url), flush=True)
        await renamed.wait()
        renamed.clear()
        old = server


asyncio.run(main())
