"""man_page.py TABLES OUTPUT: write hackhouse(1)."""

import json
import sys
from pathlib import Path
from typing import Any

OPENING = r""".SH NAME
hackhouse \- an end-to-end-encrypted terminal room with a shared sandbox
.SH SYNOPSIS
.B hackhouse
.I COMMAND
.RI [ FLAGS ]
.RI [ ARGUMENTS ]
.SH DESCRIPTION
.B hackhouse host
opens a room and shows its invite, and
.B hackhouse join
enters it.
Members chat, send files, and watch one shell, which runs in a sandbox on its owner's machine.
Only the people and AI agents whom the owner grants may act in it.
The relay between the members sees ciphertext alone."""

CLOSING = r""".SH ENVIRONMENT
.TP
.B HACKHOUSE_INVITE
The invite, when none is given as an argument.
.TP
.B HACKHOUSE_RELAY_TOKEN
The token that a relay needs, and a host gives, to open a room.
.TP
.BR https_proxy ", " http_proxy ", " all_proxy ", " no_proxy
How to reach the relay.
.TP
.B HACKHOUSE_TOR_SOCKS
The Tor for an onion address: HOST:PORT or unix:PATH.
.TP
.B HACKHOUSE_ROUTES
A file to read in place of routes.toml.
.SH FILES
.TP
.I ~/.config/hackhouse/config.toml
Settings, under $XDG_CONFIG_HOME if that is set.
.TP
.I ~/.config/hackhouse/routes.toml
Routes of your own, for \-\-via.
.SH EXIT STATUS
0 when done, 1 after a failure, 2 for wrong usage.
.SH SEE ALSO
The manual, which is installed in share/doc/hackhouse."""


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" + "".join(c if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)


def entry(name: str, rest: str, text: str) -> str:
    return f".TP\n\\fB{escape(name)}\\fR {escape(rest)}\n{escape(text)}"


def page(tables: dict[str, Any]) -> list[str]:
    lines = [f'.TH HACKHOUSE 1 "" "hackhouse {tables["version"]}"', ".ad l", ".nh", OPENING]
    lines.append(".SH COMMANDS")
    for command in tables["subcommands"]:
        lines += [f".SS {escape(command['name'])} {escape(command['operands'])}"]
        lines += [escape(command["summary"])]
        for flag in command["flags"]:
            letter = f"-{flag['letter']}, " if flag["letter"] else ""
            lines.append(entry(f"{letter}--{flag['name']}", flag["value"], flag["help"]))
    lines.append(".SH IN THE ROOM")
    for row in tables["commands"]:
        text = ". ".join(filter(None, [row["summary"], row["details"].replace("\n", " ")]))
        lines.append(entry(f"/{row['name']}", row["usage"], text))
    return [*lines, CLOSING]


def main() -> None:
    source, output = map(Path, sys.argv[1:])
    output.write_text("\n".join(page(json.loads(source.read_bytes()))) + "\n")


if __name__ == "__main__":
    main()
