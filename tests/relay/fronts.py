"""The real HAProxy, nginx and Caddy, started on the configurations in deploy/."""

import contextlib
import shutil
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from relay.kit import PATIENCE, ROOT, Place, Relay, until
from support.processes import held_port


def program(name: str) -> str:
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not found:
        pytest.skip(f"{name} is not installed")
    return found


def adapted(name: str, changes: dict[str, str]) -> str:
    text = (ROOT / "deploy" / name).read_text()
    for old, new in changes.items():
        assert old in text, old
        text = text.replace(old, new)
    return text


@contextlib.contextmanager
def serving(
    command: list[str | Path], place: Place, env: dict[str, str] | None = None
) -> Iterator[Place]:
    def answers() -> bool:
        assert process.poll() is None
        with contextlib.suppress(OSError):
            return place.get("/healthz")[0] == 200
        return False

    process = subprocess.Popen(command, env=env)
    try:
        until(answers)
        yield place
    finally:
        process.terminate()
        process.wait(PATIENCE)


class Haproxy:
    def __init__(self, place: Place, admin: Path) -> None:
        self.place, self.admin = place, admin

    def is_up(self, number: int) -> bool:
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self.admin))
            link.sendall(b"show stat\n")
            rows = [line.split(",") for line in link.makefile()]
        return any(row[1:2] == [f"relay{number + 1}"] and row[17].startswith("UP") for row in rows)


@contextlib.contextmanager
def haproxy(folder: Path, relays: list[Relay], cert: Path, key: Path) -> Iterator[Haproxy]:
    (folder / "both.pem").write_text(cert.read_text() + key.read_text())
    with held_port() as port, held_port() as handover:
        changes = {
            ":::443 v4v6": f"127.0.0.1:{port}",
            "127.0.0.1:9009": f"127.0.0.1:{handover}",
            "/etc/haproxy/relay.pem": str(folder / "both.pem"),
            "\nglobal\n": f"\nglobal\n    maxconn 200\n    stats socket {folder}/admin\n",
            # So that only tracking can keep a room's entry alive.
            "expire 7d": "expire 100ms",
        }
        for number, relay in enumerate(relays, 1):
            changes[f"10.0.0.1{number}:8080"] = f"127.0.0.1:{relay.place.port}"
        (folder / "haproxy.cfg").write_text(adapted("haproxy.cfg", changes))
        command = [program("haproxy"), "-db", "-f", folder / "haproxy.cfg"]
        with serving(command, Place("127.0.0.1", port, tls=True)) as place:
            yield Haproxy(place, folder / "admin")


@contextlib.contextmanager
def nginx(folder: Path, relay: Relay, strips: bool = True, extra: str = "") -> Iterator[Place]:
    target = f"http://127.0.0.1:{relay.place.port}{'/' if strips else ''};"
    location = adapted("nginx.conf", {"http://127.0.0.1:8080/;": target})
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    spools = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    with held_port() as port:
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
            f"http {{ access_log off; {spools}\n"
            f"server {{ listen 127.0.0.1:{port}; {extra}\n{location} }} }}"
        )
        command = [program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]
        with serving(command, Place("127.0.0.1", port, prefix="/team/hh")) as place:
            yield place


@contextlib.contextmanager
def caddy(folder: Path, relay: Relay) -> Iterator[Place]:
    with held_port() as port:
        changes = {
            "your.site {": f"http://:{port} {{\nbind 127.0.0.1",
            "127.0.0.1:8080\n": f"127.0.0.1:{relay.place.port}\n",
        }
        # It is to open no other port, and ask nobody for a certificate.
        options = "{\nadmin off\nauto_https off\n}\n"
        (folder / "Caddyfile").write_text(options + adapted("Caddyfile", changes))
        command = [program("caddy"), "run", "--config", folder / "Caddyfile"]
        place = Place("127.0.0.1", port, prefix="/team/hh")
        with serving(command, place, {"HOME": str(folder)}):
            yield place
