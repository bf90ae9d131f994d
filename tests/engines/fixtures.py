"""Real sandbox engines for tests, each with storage of its own that goes when the run ends.

Import the fixtures into a conftest.py with `from engines.fixtures import *`, then:

    def test_it(engine_for):
        site = engine_for("podman")      # skips if the engine cannot run here
        alice = site.host(house)         # or Popen([site.program, ...], **site.launch)

`site.summon` is the line to type. `site.add_goose()` puts the real Goose on the owner's PATH, and
`site.desktop_image()` names an image for `/sbx podman gui IMAGE`; both are for `real` tests.
Provisioning is off unless `site.configure(provision=...)` says otherwise, and
containers have no network.
"""

import contextlib
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from engines import downloads
from support.processes import House, Member, end_rooms
from support.tmux import Tmux, Window

__all__ = ["engine_for", "engine_yard"]

ENGINES = ["local", "bwrap", "podman", "docker", "multipass"]
USER = "hackhouse-test"
SMALL_IMAGE = "localhost/hackhouse-test:small"
DESKTOP_IMAGE = "localhost/hackhouse-test:desktop"
# The distribution's programs come first, so that Docker's client is the one that fits its daemon.
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin"
REGISTRIES_CONF = '[[registry]]\nlocation = "docker.io"\nblocked = true\n'
CONTAINERS_CONF = """\
[containers]
netns = "none"
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
"""


def on_engines(engines: list[str], slow: tuple[str, ...] = ()) -> pytest.MarkDecorator:
    """Runs a test for each `engine`; for the slow ones, only among the `real` tests."""
    cases = [pytest.param(name, marks=[pytest.mark.real] * (name in slow)) for name in engines]
    return pytest.mark.parametrize("engine", cases)


class Unavailable(Exception):
    """An engine cannot run on this machine, and why."""


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program, path=SYSTEM_PATH):
            raise Unavailable(f"{program} is not installed")


def ordinary_user() -> pwd.struct_passwd:
    """Whoever runs the tests; or, for root, a user made for them, with subordinate ids."""
    if os.getuid() != 0:
        return pwd.getpwuid(os.getuid())
    with contextlib.suppress(KeyError):
        return pwd.getpwnam(USER)
    subprocess.run(["useradd", "--no-create-home", USER], check=False)
    return pwd.getpwnam(USER)


def has_memory_for_images() -> bool:
    """Rootless overlays on a tmpfs need Linux 6.6."""
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return release >= (6, 6) and os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 12 << 30


def mount_tmpfs(path: Path) -> bool:
    command = ["mount", "-t", "tmpfs", "hackhouse-tests", str(path)]
    return subprocess.run(command, check=False, capture_output=True).returncode == 0


class Yard:
    """What a whole run shares: a user, Podman's storage and a Docker daemon."""

    def __init__(self) -> None:
        self.user = ordinary_user()
        self.root = Path(tempfile.mkdtemp(prefix="hh-", dir="/tmp"))  # short, for sockets
        # Unpacking and deleting images on a disk takes longer than the tests themselves.
        self.in_memory = has_memory_for_images() and mount_tmpfs(self.root)
        self.root.chmod(0o755)
        self.dockerd: subprocess.Popen[bytes] | None = None
        self.images: set[tuple[str, str]] = set()
        self.identity: dict[str, Any] = {}
        self.become: list[str] = []  # the same, as the start of a command
        if os.getuid() == 0:
            ids = (f"--reuid={self.user.pw_uid}", f"--regid={self.user.pw_gid}")
            self.become = ["setpriv", *ids, "--clear-groups"]
            self.identity = {"user": self.user.pw_uid, "group": self.user.pw_gid}
            self.identity["extra_groups"] = []
        (self.root / "containers.conf").write_text(CONTAINERS_CONF)
        (self.root / "registries.conf").write_text(REGISTRIES_CONF)
        self.env = {
            "PATH": SYSTEM_PATH,
            "HOME": str(self.folder("home")),
            "USER": self.user.pw_name,
            "LANG": "C.UTF-8",
            "XDG_RUNTIME_DIR": str(self.folder("run")),
            "XDG_DATA_HOME": str(self.folder("data")),
            "CONTAINERS_CONF": str(self.root / "containers.conf"),
            "CONTAINERS_REGISTRIES_CONF": str(self.root / "registries.conf"),
            "OLLAMA_HOST": "127.0.0.1:0",
            "DOCKER_HOST": f"unix://{self.root}/docker.sock",
        } | {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        built = os.environ.get("HACKHOUSE", downloads.ROOT / "build/hackhouse")
        self.built = Path(built).resolve()

    def folder(self, name: str) -> Path:
        path = self.root / name
        path.mkdir(mode=0o700)
        os.chown(path, self.user.pw_uid, self.user.pw_gid)
        return path

    def reachable(self, program: Path) -> Path:
        """A copy that the user can run, wherever the original is."""
        copy = self.root / program.name
        if not copy.exists():
            shutil.copy(program, copy)
        return copy

    def run(self, *command: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        defaults = {"env": self.env, "cwd": "/", "capture_output": True, "text": True}
        return subprocess.run(command, check=False, **defaults | self.identity | options)

    def start_podman(self) -> None:
        need("podman", "runc", "newuidmap")
        if "STORAGE_DRIVER" in self.env:
            return
        self.env["STORAGE_DRIVER"] = "overlay"
        if self.run("podman", "ps").returncode != 0:
            self.env["STORAGE_DRIVER"] = "vfs"
            self.run("podman", "unshare", "rm", "-rf", self.root / "data/containers")

    def start_docker(self) -> None:
        need("docker", "dockerd")
        if os.getuid() != 0:
            raise Unavailable("starting a dockerd of the tests' own needs root")
        if self.dockerd:
            return
        (self.root / "daemon.json").write_text("{}")
        with open(self.root / "dockerd.log", "w") as log:
            self.dockerd = subprocess.Popen(
                [
                    "dockerd",
                    f"--host={self.env['DOCKER_HOST']}",
                    f"--group={self.user.pw_gid}",
                    f"--containerd-namespace={self.root.name.replace('_', 'x')}",
                    *("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"),
                    f"--config-file={self.root}/daemon.json",
                    f"--data-root={self.root}/docker",
                    f"--exec-root={self.root}/docker-run",
                    f"--pidfile={self.root}/docker.pid",
                ],
                env={"PATH": SYSTEM_PATH},
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + 120
        while self.run("docker", "ps").returncode != 0:
            said = (self.root / "dockerd.log").read_text()
            assert self.dockerd.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.1)

    def import_image(self, tool: str, image: str) -> str:
        if (tool, image) not in self.images:
            need("mmdebstrap")
            tar = downloads.small_tar() if image == SMALL_IMAGE else downloads.desktop_tar()
            with open(tar, "rb") as source:
                done = self.run(tool, "import", "-", image, stdin=source)
            assert done.returncode == 0, done.stderr
            self.images.add((tool, image))
        return image

    def close(self) -> None:
        if self.dockerd:
            self.dockerd.terminate()
            self.dockerd.wait()
            # It leaves a mount of the host's network namespace behind.
            self.run("umount", self.root / "docker-run/netns/default", user=None, group=None)
        if "STORAGE_DRIVER" in self.env:
            self.run("podman", "rm", "--all", "--force", "--time=0")
            self.run("podman", "unshare", "rm", "-rf", self.root / "data/containers")
            # Rootless Podman keeps one process alive to hold its namespaces.
            for pid_file in self.root.glob("run/libpod/tmp/pause.pid"):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid_file.read_text()), signal.SIGKILL)
        if self.in_memory:
            subprocess.run(["umount", "--lazy", self.root], check=False)
        shutil.rmtree(self.root, ignore_errors=True)


class Site:
    """One owner's machine: an ordinary user with a home, a configuration and a working engine."""

    def __init__(self, yard: Yard, engine: str) -> None:
        self.yard = yard
        self.engine = engine
        self.home = yard.folder(f"site{len(list(yard.root.glob('site*')))}")
        self.tool = {"podman": "podman", "docker": "docker", "multipass": "podman"}.get(engine)
        self.image = None
        if engine == "bwrap":
            need("bwrap")
        if self.tool:
            yard.start_docker() if self.tool == "docker" else yard.start_podman()
            self.image = yard.import_image(self.tool, SMALL_IMAGE)
        self.summon = f"/sbx {engine}"
        self.bin = self.home / "bin"
        self.bin.mkdir()
        self.config = yard.folder(f"{self.home.name}/config") / "hackhouse/config.toml"
        self.config.parent.mkdir()
        self.env = yard.env | {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{SYSTEM_PATH}",
            "XDG_CONFIG_HOME": str(self.home / "config"),
            "XDG_STATE_HOME": str(self.home / "state"),
            "HACKHOUSE_RUNTIME_DIR": str(self.home / "rooms"),
        }
        self.settings: dict[str, object] = {}
        self.configure(provision="none", podman_image=SMALL_IMAGE, docker_image=SMALL_IMAGE)
        self.configure(goose=False)  # or the built-in script would download it
        if engine == "multipass":
            standin = (downloads.ROOT / "tests/standins/multipass.py").read_text()
            self.add_program("multipass", f"#!/usr/bin/python3 -IS\n{standin}")
            self.env["MULTIPASS_STANDIN_IMAGE"] = SMALL_IMAGE

    @property
    def program(self) -> Path:
        return self.yard.reachable(self.yard.built)

    @property
    def launch(self) -> dict[str, Any]:
        """Keywords for subprocess.Popen that start a program as the owner."""
        return {"env": self.env, "cwd": self.home} | self.yard.identity

    def host(self, house: House, *flags: str, name: str = "alice") -> Member:
        member: Member = house.host(*flags, name=name, program=self.program, **self.launch)
        return member

    def open_window(self, tmux: Tmux, *args: str, size: tuple[int, int] = (120, 40)) -> Window:
        """hackhouse as the owner, in a real terminal."""
        settings = [f"{name}={value}" for name, value in self.env.items()]
        command = ["env", f"--chdir={self.home}", *settings, self.program, *args]
        window: Window = tmux.open(*self.yard.become, *command, size=size)
        return window

    def run(self, *command: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.yard.run(*command, **self.launch | options)

    def configure(self, **settings: object) -> None:
        """Changes keys of [sandbox]. None takes one out."""
        self.settings |= settings
        kept = {key: value for key, value in self.settings.items() if value is not None}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in kept.items())
        self.config.write_text("[sandbox]\n" + "".join(lines))

    def use_network(self, kind: str) -> None:
        """Changes the network that Podman gives a container by default."""
        (self.home / "containers.conf").write_text(CONTAINERS_CONF.replace("none", kind))
        self.env["CONTAINERS_CONF"] = str(self.home / "containers.conf")

    def add_program(self, name: str, text: str) -> None:
        (self.bin / name).write_text(text)
        (self.bin / name).chmod(0o755)

    def add_goose(self) -> None:
        (self.bin / "goose").symlink_to(self.yard.reachable(downloads.goose_binary()))
        self.configure(goose=True)

    def desktop_image(self) -> str:
        assert self.tool
        return self.yard.import_image(self.tool, DESKTOP_IMAGE)

    def containers(self) -> list[str]:
        if not self.tool:
            return []
        return self.run(self.tool, "ps", "--all", "--format={{.Names}}").stdout.split()

    def close(self) -> None:
        faults = end_rooms(self.env["HACKHOUSE_RUNTIME_DIR"])
        if self.tool and (left := self.containers()):
            self.run(self.tool, "kill", *left)
            self.run(self.tool, "rm", "--force", *left)
        assert not faults, "\n".join(faults)


@pytest.fixture(scope="session")
def engine_yard() -> Iterator[Yard]:
    yard = Yard()
    yield yard
    yard.close()


@pytest.fixture
def engine_for(engine_yard: Yard) -> Iterator[Any]:
    sites = []

    def make(engine: str) -> Site:
        try:
            sites.append(Site(engine_yard, engine))
        except Unavailable as lack:
            pytest.skip(str(lack))
        return sites[-1]

    yield make
    for site in sites:
        site.close()
