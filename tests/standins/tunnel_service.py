"""Stands in for cloudflared or tailscale, and for the service behind it: ends TLS on loopback and
passes the rest to the port in its last argument.

$STANDIN_CERT holds its certificate and key. $STANDIN_BANNER is printed with {url} filled in, and
again at a new address on SIGUSR1. $STANDIN_TARGET leads it to some other port.
"""

import asyncio
import contextlib
import os
import signal
import ssl
import sys

TARGET = int(os.environ.get("STANDIN_TARGET") or sys.argv[-1].rpartition(":")[2])


async def pump(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()


async def carry(near_reader, near_writer):
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", TARGET)
    await asyncio.gather(pump(near_reader, far_writer), pump(far_reader, near_writer))


async def main():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(os.environ["STANDIN_CERT"])
    renamed = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, renamed.set)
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
