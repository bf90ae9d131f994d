"""Far ends for routes, on loopback. No row is ever left pointing at a real service."""

import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from support.processes import held_port, wait_until

STANDIN = Path(__file__).parents[1] / "standins/tunnel_service.py"
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/bin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def address_of(invite):
    return invite.partition("://")[2].partition("#")[0].rstrip("/")


def children(process):
    pid = getattr(process, "pid", process)
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def descendants(process):
    return [pid for child in children(process) for pid in (child, *descendants(child))]


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def new_key(path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Far(contextlib.ExitStack):
    """Gives a house its routes.toml, a CA, and an ssh that reads the house's settings and key."""

    def __init__(self, house):
        super().__init__()
        self.house, self.folder = house, house.home / "far"
        self.settings = house.home / ".config/hackhouse"
        self.bin, self.cert = self.folder / "bin", self.folder / "cert.pem"
        self.known_hosts, self.ssh_config = self.folder / "known_hosts", self.folder / "ssh_config"
        self.closed_port, self.sshds = self.enter_context(held_port()), 0
        self.rows = {
            "cloudflare": {"command": "no-cloudflared {port}", "delay": 0},
            "localhost.run": {"server": f"nokey@127.0.0.1:{self.closed_port}"},
            "pinggy": {"server": f"tcp@127.0.0.1:{self.closed_port}"},
            "tailscale": {"command": "no-tailscale {port}"},
            "tor": {"command": "no-tor"},
        }
        self.bin.mkdir(parents=True)
        self.settings.mkdir(parents=True)
        self.point()

        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=far"
        more = f"-addext subjectAltName=IP:127.0.0.1 -keyout {self.cert} -out {self.cert}"
        subprocess.run([*make.split(), *more.split()], check=True, capture_output=True)
        new_key(self.folder / "user_key")
        self.ssh_config.write_text(f"UserKnownHostsFile {self.known_hosts}\nIdentityAgent none\n")
        own = f"-F {self.ssh_config} -i {self.folder}/user_key"
        self.install("ssh", f'exec {shutil.which("ssh")} {own} "$@"')
        house.env |= {
            "HACKHOUSE_ROUTES": "",
            "PATH": f"{self.bin}:{house.env['PATH']}",
            "SSL_CERT_FILE": str(self.cert),
            "STANDIN_CERT": str(self.cert),
        }

    def install(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o700)

    def point(self, rows=()):
        self.rows |= rows
        lines = []
        for name, row in self.rows.items():
            lines += [f'["{name}"]', *(f"{key} = {json.dumps(row[key])}" for key in row)]
        (self.settings / "routes.toml").write_text("\n".join(lines))

    def program(self, row, program, banner="{url}", **keys):
        """Puts the stand-in in a program's place; a built-in row keeps its own arguments."""
        run = f'exec {sys.executable} {STANDIN} "$@"'
        self.install(program, f'echo "$@" >{self.folder}/{program}.arguments\n'
                     f"STANDIN_BANNER={shlex.quote(banner)} {run}")  # fmt: skip
        self.point({row: {"delay": 0, **keys}})

    def run(self, argv, **launch):
        process = subprocess.Popen(argv, **launch)
        self.callback(process.communicate)
        self.callback(process.terminate)
        return process

    def tls_front(self, target):
        """A real HTTP proxy, which ends TLS and adds its headers as a service's does."""
        port = self.enter_context(held_port())
        settings, log = self.folder / f"Caddyfile{port}", self.folder / f"caddy{port}.log"
        # It is to open no other port, and ask nobody for a certificate.
        settings.write_text(
            "{\nadmin off\nauto_https off\ndefault_sni 127.0.0.1\n"
            "servers {\nprotocols h1 h2\n}\n}\n"
            f"https://127.0.0.1:{port} {{\nbind 127.0.0.1\ntls {self.cert} {self.cert}\n"
            f"reverse_proxy 127.0.0.1:{target}\n}}\n"
        )
        argv = [shutil.which("caddy"), "run", "--adapter", "caddyfile", "--config", settings]
        self.run(argv, env={"HOME": str(self.folder)}, stderr=self.enter_context(log.open("w")))
        wait_until(lambda: "serving initial" in log.read_text(), log.read_text)
        return f"https://127.0.0.1:{port}"

    def sshd(self, *settings, address="127.0.0.1", port=None, enter=(), known=True):
        """A real one, for the house's key. It has `url`, `port` and `log`."""
        self.sshds += 1
        name, port = self.folder / f"sshd{self.sshds}", port or free_port()
        host_key, log = new_key(f"{name}.key"), Path(f"{name}.log")
        lines = [*settings, f"ListenAddress {address}:{port}", f"HostKey {name}.key", "UsePAM no"]
        lines += [f"AuthorizedKeysFile {self.folder}/user_key.pub", "StrictModes no"]
        lines += ["PasswordAuthentication no", "PidFile none", "LogLevel DEBUG1"]
        # A connection that a test cuts would keep its process for hours.
        lines += ["ClientAliveInterval 30"]
        name.write_text("\n".join(lines))
        log.touch()
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        sshd = self.run([*enter, SSHD, "-D", "-f", name, "-E", log], env={"PATH": "/usr/bin:/bin"})
        wait_until(lambda: "Server listening" in log.read_text(), log.read_text)
        if known:
            with self.known_hosts.open("a") as file:
                file.write(f"[{address}]:{port} {host_key}")
        sshd.url, sshd.port, sshd.log = f"ssh://{address}:{port}", port, log
        return sshd

    def service(self, row, user, banner, *settings, port=None):
        """An sshd that takes `user` with no password, forwards, and prints a banner. The account
        exists only in that sshd's own mount namespace."""
        forwarded = free_port()
        url = self.tls_front(forwarded) if "{url}" in banner else ""
        passwd = self.folder / f"passwd-{user}"
        passwd.write_text(f"{Path('/etc/passwd').read_text()}{user}::65534:65534::/:/bin/sh\n")
        mount = f'mount --bind {passwd} /etc/passwd && exec "$@"'
        sshd = self.sshd(
            *settings,
            "PasswordAuthentication yes",
            "PermitEmptyPasswords yes",
            "AllowTcpForwarding remote",
            f"ForceCommand printf '{banner.format(url=url, port=forwarded)}\\n'; exec cat",
            enter=["unshare", "--mount", "sh", "-c", mount, "-"],
            port=port,
            known=False,
        )
        self.point({row: {"server": f"{user}@127.0.0.1:{sshd.port}", "port": forwarded}})
        sshd.address = address_of(url) or f"127.0.0.1:{forwarded}"
        return sshd

    def failure(self, route):
        """The one line with which a host gives up, having shown no invite."""
        done = self.house.run("host", "--json", "--listen", "127.0.0.1:0", "--via", route)
        assert done.returncode != 0
        assert "hackhouse://" not in done.stdout
        (line,) = done.stderr.splitlines()
        return line
