"""reference.py TABLES PAGE: rewrite the generated parts of the reference.

A part lies between `<!-- generated: NAME -->` and `<!-- end -->`. In the table of limits, a row
that ends with a macro's name gets its value from the source.
"""

import json
import math
import re
import sys
from pathlib import Path
from typing import Any

Table = dict[str, Any]
SOURCE = Path(__file__).parents[1] / "src"
COMMON = "For entering a room"
COMMON_TAKERS = 4
OWN_TABLE_ROWS = 4


def table(head: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(c.replace("|", r"\|").replace("\n", " ") for c in cells) + " |"

    return "\n".join(map(line, [head, ["---"] * len(head), *rows]))


def code(*words: str) -> str:
    return f"`{' '.join(filter(None, words))}`"


def prose(text: str) -> str:
    return re.sub(r"([\\<*_~])", r"\\\1", text)


def subcommands(tables: Table) -> str:
    commands = tables["subcommands"]
    rows = [[code("hackhouse", c["name"], c["operands"]), prose(c["summary"])] for c in commands]
    return table(["Command", "Does"], rows)


def flag_row(flag: Table, *takers: str) -> list[str]:
    letter = f"-{flag['letter']}," if flag["letter"] else ""
    return [code("|".join(takers), letter, f"--{flag['name']}", flag["value"]), prose(flag["help"])]


def flags(tables: Table) -> str:
    """A flag that several subcommands share stands once."""
    takers: dict[str, list[str]] = {}
    for command in tables["subcommands"]:
        for flag in (flag for flag in command["flags"] if flag["name"] != "help"):
            takers.setdefault(json.dumps(flag), []).append(command["name"])
    groups: dict[str, list[list[str]]] = {COMMON: []}
    others = []
    for text, names in takers.items():
        flag = json.loads(text)
        if len(names) >= COMMON_TAKERS:
            groups[COMMON].append(flag_row(flag))
        elif list(takers.values()).count(names) >= OWN_TABLE_ROWS:
            groups.setdefault(", ".join(map(code, names)), []).append(flag_row(flag))
        else:
            others.append(flag_row(flag, *names))
    groups["Other flags"] = others
    return "\n\n".join(f"### {k}\n\n{table(['Flag', 'Does'], v)}" for k, v in groups.items())


def commands(tables: Table) -> str:
    """The details are left to /help and the man page."""
    rows = [[code(f"/{c['name']}", c["usage"]), prose(c["summary"])] for c in tables["commands"]]
    return table(["Command", "Does"], rows)


def settings(tables: Table) -> str:
    rows, like_flags = [], []
    for key in (key for key in tables["settings"] if key["section"] != "keys"):
        if key["help"].startswith(f"as the agent's --{key['name'].replace('_', '-')}"):
            like_flags.append(code(key["name"]))
            continue
        span = [f"{key['min']} to {key['max']}"] if key["max"] else []
        allowed = ", ".join([*map(code, key["choices"]), *span])
        default = "" if key["default"] is None else code(json.dumps(key["default"]))
        name = code(".".join(filter(None, [key["section"], key["name"]])))
        rows.append([name, default, prose(key["help"]) + (f": {allowed}" if allowed else "")])
    note = f"Under `[agent]`, these work like the [flags](#agent): {', '.join(like_flags)}."
    return f"{table(['Key', 'Default', 'Sets'], rows)}\n\n{note}"


def keys(tables: Table) -> str:
    actions = (key for key in tables["settings"] if key["section"] == "keys")
    rows = [[code(key["default"]), prose(key["help"]), code(key["name"])] for key in actions]
    return table(["Keys", "Do", "Action"], rows)


def macro_values() -> dict[str, str]:
    text = "\n".join(path.read_text("utf-8") for path in sorted(SOURCE.rglob("*.[ch]")))
    return dict(re.findall(r"^#define (\w+) +([^/\n]+)", text, re.M))


def spell_limit(name: str, definition: str, unit: str) -> str:
    number, _, shift = re.sub(r"\(\w+_t\)|[() UL]", "", definition).partition("<<")
    value = math.prod(map(int, number.split("*"))) << int(shift or 0)
    if name.endswith("_MS"):
        return f"{value // 1000} s"
    if not unit.endswith(("iB", "bytes")):
        return f"{value:,}"
    power = max(power for power in range(4) if value % 1024**power == 0)
    return f"{value // 1024**power:,} {('bytes', 'KiB', 'MiB', 'GiB')[power]}"


def refresh(page: str, tables: Table) -> str:
    parts = {part.__name__: part for part in (subcommands, flags, commands, settings, keys)}
    macros = macro_values()
    page = re.sub(
        r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{parts[found[2]](tables)}\n\n{found[3]}",
        page,
        flags=re.S,
    )
    return re.sub(
        r"\| ([^|\n]*) \| `([A-Z_]+)` \|$",
        lambda found: f"| {spell_limit(found[2], macros[found[2]], found[1])} | `{found[2]}` |",
        page,
        flags=re.M,
    )


def main() -> None:
    source, page = map(Path, sys.argv[1:])
    page.write_text(refresh(page.read_text("utf-8"), json.loads(source.read_bytes())), "utf-8")


if __name__ == "__main__":
    main()
