"""A TCP proxy on loopback that can record, delay, stall and cut what passes through it."""

import contextlib
import queue
import socket
import threading
import time


class Proxy:
    """Forwards to `target`, a port on 127.0.0.1 that may be set later. `delay` is in seconds, each
    way. `meddle(direction)` may return a function from bytes to bytes for one connection's "up"
    or "down" side. Use it in a `with` block."""

    def __init__(self, target=None, delay=0.0, meddle=None):
        self.target, self.delay, self.meddle = target, delay, meddle
        self.connections = 0
        self._recordings = {"up": [], "down": []}
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._spawn(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.cut()
        self._listener.close()

    def recorded(self, direction):
        """The bytes of each connection so far."""
        return [bytes(recording) for recording in self._recordings[direction]]

    def carry(self, invite):
        """The same invite by way of this proxy, which it also aims at the invite's relay."""
        scheme, _, rest = invite.partition("127.0.0.1:")
        digits = len(rest) - len(rest.lstrip("0123456789"))
        self.target = int(rest[:digits])
        return f"{scheme}127.0.0.1:{self.port}{rest[digits:]}"

    def stall(self):
        """Passes nothing on, and tells nobody."""
        self._flowing.clear()

    def cut(self):
        """Ends every connection and refuses new ones. What a stall held back is lost."""
        self._refusing = True
        sockets, self._sockets = self._sockets, []
        for end in sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self._flowing.set()

    def mend(self):
        self._refusing = False
        self._flowing.set()

    @staticmethod
    def _spawn(job, *args):
        thread = threading.Thread(target=job, args=args, daemon=True)
        thread.start()
        return thread

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._spawn(self._serve, self._listener.accept()[0])

    def _serve(self, near):
        with near, contextlib.suppress(OSError):
            if self._refusing:
                return
            with socket.create_connection(("127.0.0.1", self.target)) as far:
                self._sockets += [near, far]
                if self._refusing:
                    return
                self.connections += 1
                up = self._spawn(self._pump, near, far, "up")
                self._pump(far, near, "down")
                up.join()

    def _pump(self, source, sink, direction):
        recording, in_flight = bytearray(), queue.Queue(256)
        change = (self.meddle and self.meddle(direction)) or bytes
        self._recordings[direction].append(recording)
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        writer = self._spawn(self._write, sink, in_flight)
        with contextlib.suppress(OSError):
            while chunk := source.recv(65536):
                recording += chunk
                in_flight.put((time.monotonic() + self.delay, change(chunk)))
        in_flight.put(None)
        writer.join()

    def _write(self, sink, in_flight):
        for due, chunk in iter(in_flight.get, None):
            time.sleep(max(0, due - time.monotonic()))
            self._flowing.wait()
            with contextlib.suppress(OSError):
                sink.sendall(chunk)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
