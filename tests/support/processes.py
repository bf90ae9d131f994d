"""Real hackhouse processes. Tests get them from the `house` fixture, which also ends them."""

import contextlib
import copy
import json
import os
import select
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

PATIENCE = int(os.environ.get("HACKHOUSE_PATIENCE", "40"))
PROGRAM = os.environ.get("HACKHOUSE", str(Path(__file__).parents[2] / "build/hackhouse"))
# Built without sanitizers, for tests that look at memory.
RELEASE_PROGRAM = os.environ.get("HACKHOUSE_RELEASE", PROGRAM)
NO_ROUTES = Path(__file__).with_name("no_routes.toml")
SANITIZER_MARKS = ("Sanitizer", "runtime error:")
# An answer may take a quarter longer than this, so a stall of three seconds drops nobody.
QUICK_PING_MS = 2500


def wait_until(condition, what="a condition", patience=PATIENCE):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what() if callable(what) else what}")
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def held_port(port=0):
    """A port that refuses connections, and that only a server with SO_REUSEADDR can take."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port))
        yield holder.getsockname()[1]


def room_processes(runtime):
    """The id of each process that listens in this folder of running rooms."""
    for path in sorted(Path(runtime).glob("*.sock")):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as caller:
            if caller.connect_ex(str(path)) == 0:
                credentials = caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                yield struct.unpack("3i", credentials)[0]


def end_rooms(runtime):
    """Ends every room in this folder, and returns what went wrong in any of them."""
    faults = []
    for pid in list(room_processes(runtime)):
        with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid), "rb") as process:
            signal.pidfd_send_signal(process.fileno(), signal.SIGCONT)
            signal.pidfd_send_signal(process.fileno(), signal.SIGTERM)
            if not select.select([process], [], [], PATIENCE)[0]:
                signal.pidfd_send_signal(process.fileno(), signal.SIGKILL)
                faults.append("a background process did not end on SIGTERM")
    logs = (path.read_text(errors="replace") for path in Path(runtime).glob("*.log"))
    return faults + [log for log in logs if any(mark in log for mark in SANITIZER_MARKS)]


class Process:
    """Any subcommand, with its standard output gathered in `lines`."""

    def __init__(self, argv, **launch):
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, **launch
        )
        self.pid = self.popen.pid
        self.lines = []
        self._ended = False
        self._changed = threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.popen.stdout as output:
            for line in output:
                with self._changed:
                    self._take(line.decode().removesuffix("\n"))
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _take(self, line):
        self.lines.append(line)

    def _wait_for(self, find, what, patience=PATIENCE):
        with self._changed:
            self._changed.wait_for(lambda: find() is not None or self._ended, patience)
            found = find()
        recent = "\n".join(line[:300] for line in self.lines[-25:])
        assert found is not None, f"never saw {what}; the last output:\n{recent}\n{self.stderr}"
        return found

    def wait_line(self, part):
        return self._wait_for(lambda: next((x for x in self.lines if part in x), None), repr(part))

    @property
    def stderr(self):
        size = os.fstat(self._errors.fileno()).st_size
        return os.pread(self._errors.fileno(), size, 0).decode(errors="replace")

    def say(self, line):
        self.popen.stdin.write((line if isinstance(line, bytes) else line.encode()) + b"\n")
        self.popen.stdin.flush()

    def signal(self, number):
        self.popen.send_signal(number)

    def wait_exit(self):
        status = self.popen.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return status

    def end_input(self):
        """Closes standard input, and returns the exit status."""
        self.popen.stdin.close()
        return self.wait_exit()

    def stop(self):
        self.signal(signal.SIGCONT)
        self.signal(signal.SIGTERM)
        try:
            return self.wait_exit()
        finally:
            self.popen.kill()

    def kill(self):
        self.popen.kill()
        self.wait_exit()


def _matches(event, fields):
    return all(
        (key in event and wanted(event[key])) if callable(wanted) else event.get(key) == wanted
        for key, wanted in fields.items()
    )


def has(part):
    """For a field in `wait` or `seen`: `text=has("warning")`."""
    return lambda value: part in value


class Member(Process):
    """A member run with --json. Waiting consumes nothing: pass `after=member.mark()` to look only
    at later events."""

    def __init__(self, argv, **launch):
        self.events = []
        super().__init__(argv, **launch)

    def _take(self, line):
        super()._take(line)
        self.events.append(json.loads(line))

    def mark(self):
        return len(self.events)

    def seen(self, event, after=0, **fields):
        return [e for e in self.events[after:] if e["event"] == event and _matches(e, fields)]

    def wait(self, event, after=0, patience=PATIENCE, **fields):
        return self._wait_for(
            lambda: next(iter(self.seen(event, after, **fields)), None),
            f"{event} {fields}",
            patience,
        )

    def ask(self, line, event, **fields):
        """Types a line, and waits for the event that follows."""
        mark = self.mark()
        self.say(line)
        return self.wait(event, after=mark, **fields)

    def refused(self, line):
        return self.ask(line, "error")["text"]

    def chat(self, text):
        """Says something, and waits until the relay has it."""
        return self.ask(text, "chat", text=text)

    def chats(self):
        return [e["text"] for e in self.seen("chat")]

    @property
    def name(self):
        return self.seen("ready")[-1]["name"]

    @property
    def id(self):
        return self.seen("ready")[-1]["id"]

    @property
    def invite(self):
        return self.seen("ready")[-1]["invite"]

    def roster(self):
        rosters = self.seen("roster")
        return {member["name"]: member for member in rosters[-1]["members"]} if rosters else {}

    def wait_roster(self, condition):
        """Waits until the latest roster, a dict by name, satisfies `condition`."""
        return self._wait_for(lambda: condition(self.roster()) or None, "the roster it wanted")

    def screen(self):
        mark = self.mark()
        self.say("/screen")
        answers = ("screen", "error")
        return self._wait_for(
            lambda: next((e for e in self.events[mark:] if e["event"] in answers), None), "a screen"
        )

    def wait_screen(self, wanted):
        """Waits for a row that holds `wanted`, or for rows that satisfy it. Returns the event."""
        test = wanted if callable(wanted) else lambda rows: any(wanted in row for row in rows)
        last = {}

        def look():
            last.clear()
            last.update(self.screen())
            return "rows" in last and test(last["rows"])

        wait_until(look, lambda: f"{wanted!r} on the screen; it has {last}")
        return last

    def summon(self, line="/sbx local"):
        self.ask(line, "sandbox", state="ready")
        self.wait_screen(any)

    def grant(self, member, how=""):
        self.wait_roster(lambda roster: member.name in roster)
        self.say(f"/grant {member.name} {how}".strip())
        member.wait_roster(lambda roster: roster.get(member.name, {}).get("driver"))


def same_screen(*members):
    screens = []

    def agree():
        screens[:] = [member.screen() for member in members]
        # A released member names no shell.
        named = [{"shell": "main", **screen} for screen in screens]
        return all("rows" in screen and screen == named[0] for screen in named)

    wait_until(agree, lambda: f"equal screens: {screens}")
    return screens[0]


class House:
    """Starts processes in one test's own home and working folder. `launch` goes to Popen; its
    `env` is laid over the house's, and `program` replaces the binary."""

    def __init__(self, folder):
        self.home = folder / "home"
        self.work = folder / "work"
        self.home.mkdir()
        self.work.mkdir()
        (self.home / ".bashrc").write_text("PS1='$ '\n")
        (self.home / ".bash_profile").write_text(". ~/.bashrc\n")
        # The path of a socket must be short.
        self._runtime = tempfile.TemporaryDirectory(prefix="rooms-")
        self.runtime = Path(self._runtime.name)
        self.env = {
            "HACKHOUSE_RUNTIME_DIR": str(self.runtime),
            "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            # Nothing may look for a daemon that the test did not start.
            "DOCKER_HOST": f"unix://{folder}/no-docker.sock",
            "OLLAMA_HOST": "127.0.0.1:0",
            "HACKHOUSE_TOR_SOCKS": f"unix:{self.runtime}/no-tor.sock",
            "HACKHOUSE_ROUTES": str(NO_ROUTES),
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
        }
        self.program = PROGRAM
        self.processes = []

    def using(self, program):
        """The same house, but what it starts is `program`."""
        other = copy.copy(self)
        other.program = program
        return other

    def _launch(self, args, launch):
        program = launch.pop("program", self.program)
        env = {**self.env, **launch.pop("env", {})}
        return [str(program), *map(str, args)], {"cwd": self.work, **launch, "env": env}

    def run(self, *args, input="", **launch):
        """Runs a subcommand to its end."""
        argv, launch = self._launch(args, launch)
        done = subprocess.run(
            argv, input=input, capture_output=True, text=True, timeout=PATIENCE, **launch
        )
        assert not any(mark in done.stderr for mark in SANITIZER_MARKS), done.stderr
        return done

    def start(self, *args, kind=Process, **launch):
        argv, launch = self._launch(args, launch)
        self.processes.append(kind(argv, **launch))
        return self.processes[-1]

    def member(self, *args, **launch):
        """Any subcommand that enters a room, once it is in."""
        member = self.start(*args, "--json", kind=Member, **launch)
        member.wait("ready")
        member.wait("roster")
        return member

    def host(self, *flags, name="alice", **launch):
        where = () if {"--relay", "--listen"} & set(flags) else ("--listen", "127.0.0.1:0")
        return self.member("host", "--name", name, *where, *flags, **launch)

    def join(self, host, name, *flags, **launch):
        """`host` is a member or an invite."""
        invite = host if isinstance(host, str) else host.invite
        member = self.member("join", invite, "--name", name, *flags, **launch)
        if isinstance(host, Member):
            host.wait_roster(lambda roster: member.id in {m["id"] for m in roster.values()})
        return member

    def relay(self, *flags, listen="127.0.0.1:0", **launch):
        relay = self.start("relay", "--listen", listen, *flags, **launch)
        relay.url = relay.wait_line("listening on ").removeprefix("listening on ")
        relay.port = urlsplit(relay.url).port
        return relay

    def attach(self, *name):
        return self.member("attach", *name)

    def rooms(self):
        """What `ls --json` says, by name."""
        lines = self.run("ls", "--json").stdout.splitlines()
        return {room["room"]: room for room in map(json.loads, lines)}

    def detached(self, *flags, command="host", name="alice"):
        """Opens a room in the background, and returns its `ready` event."""
        where = ("--listen", "127.0.0.1:0") if command != "join" else ()
        done = self.run(command, "--detach", "--json", "--name", name, *where, *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def close(self):
        faults = []
        for process in reversed(self.processes):
            try:
                process.stop()
            except subprocess.TimeoutExpired:
                faults.append(f"{process.popen.args[1]} did not end on SIGTERM")
            if any(mark in process.stderr for mark in SANITIZER_MARKS):
                faults.append(process.stderr)
        faults += end_rooms(self.runtime)
        self._runtime.cleanup()
        assert not faults, "\n".join(faults)
