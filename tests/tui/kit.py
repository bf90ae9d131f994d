"""Members on the full screen, and ways to read it."""

import re

from support.processes import wait_until

LISTEN = ("--listen", "127.0.0.1:0")
IN_CHAT, IN_SHELL = "keys → CHAT", "keys → SHELL"
SHELL_SIZE = re.compile(r" (\d+)x(\d+) [─━]")


class Screens:
    def __init__(self, house, tmux):
        self.house, self.tmux = house, tmux

    def configure(self, text, name="config.toml"):
        path = self.house.home / ".config/hackhouse" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def host(self, *flags, **window):
        where = () if "--relay" in flags else LISTEN
        host = self.tmux.hackhouse("host", "--name", "alice", *where, *flags, **window)
        host.way_in = host.invite()
        return host

    def join(self, invite, name="bob", *flags, **window):
        guest = self.tmux.hackhouse("join", invite, "--name", name, *flags, **window)
        guest.wait("You are in the room")
        return guest

    def owner(self, *flags, **window):
        """A host on the full screen, whose keys go to her own shell."""
        owner = self.host("--sbx", "local", *flags, **window)
        wait_row(owner, "$")
        drive(owner)
        return owner

    def driver(self, route=lambda invite: invite, shell="80x13", **window):
        """An owner in JSON mode, and a guest on the full screen whose keys go to her shell."""
        owner = self.house.host("--size", shell)
        owner.summon()
        guest = self.join(route(owner.invite), **window)
        owner.wait_roster(lambda roster: "bob" in roster)
        owner.say("/grant bob")
        guest.wait("drive: alice, bob")
        wait_row(guest, "$")
        drive(guest)
        return owner, guest


def drive(window):
    window.press("F2")
    window.wait(IN_SHELL)


def escape(window, closes):
    """A key that followed Esc at once would be read as Alt and that key."""
    window.press("Escape")
    window.wait_gone(closes)


def left_of_divider(text):
    return [row.partition("│")[0].rstrip() for row in text.split("\n")]


def wait_row(window, wanted):
    window.wait(lambda text: wanted in left_of_divider(text))


def wait_draft(window, wanted):
    wait_row(window, f"› {wanted}")


def shell_size(window):
    cols, rows = SHELL_SIZE.search(window.wait(SHELL_SIZE.search)).groups()
    return int(cols), int(rows)


def wait_same_shell(window, member):
    """Until the window's shell pane shows what a member in JSON mode has."""

    def is_same(text):
        rows = member.screen().get("rows")
        return rows and left_of_divider(text)[1 : 1 + len(rows)] == rows

    window.wait(is_same)


def find(window, text):
    """The row and column where it first shows, and the cells that show it."""
    window.wait(text)
    for row, cells in enumerate(window.cells()):
        for col in range(len(cells)):
            if cells[col].text and "".join(cell.text for cell in cells[col:]).startswith(text):
                return row, col, cells[col : col + len(text)]
    raise AssertionError(f"{text!r} has left the screen:\n{window.text()}")


def style_of(window, text):
    (style,) = {cell.style for cell in find(window, text)[2]}
    return style


class KeyLog:
    """A program in the shared shell that sets some modes, and keeps the bytes that it gets."""

    def __init__(self, house, window, modes=""):
        self.path = house.work / "keys.log"
        window.say(f"clear; stty raw -echo; printf '{modes}logg%s' ing; cat >keys.log")
        window.wait("logging")
        self._expected = b""

    def _read(self):
        return self.path.read_bytes() if self.path.exists() else b""

    def expect(self, more):
        self._expected += more
        wait_until(lambda: len(self._read()) >= len(self._expected), lambda: (more, self._read()))
        assert self._read() == self._expected
