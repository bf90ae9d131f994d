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


def table(head: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(c.replace("|", r"\|").replace("\n", " ") for c in cells) + " |"

    return "\n".join(map(line, [head, ["---"] * len(head), *rows]))


def code(*words: str) -> str:
    return f"`{' '.join(words).strip()}`"


def prose(text: str) -> str:
    return re.sub(r"([\\<*_~])", r"\\\1", text)


def subcommands(tables: Table) -> str:
    commands = tables["subcommands"]
    rows = [[code("hackhouse", c["name"], c["operands"]), prose(c["summary"])] for c in commands]
    return table(["Command", "Does"], rows)


def flags(tables: Table) -> str:
    """A flag that several subcommands share stands once."""
    takers: dict[tuple[str, str], list[str]] = {}
    for command in tables["subcommands"]:
        for flag in (flag for flag in command["flags"] if flag["name"] != "help"):
            letter = f"-{flag['letter']}," if flag["letter"] else ""
            row = (code(letter, f"--{flag['name']}", flag["value"]), prose(flag["help"]))
            takers.setdefault(row, []).append(code(command["name"]))
    groups: dict[str, list[list[str]]] = {}
    for row, names in takers.items():
        groups.setdefault(", ".join(names), []).append(list(row))
    return "\n\n".join(f"### {k}\n\n{table(['Flag', 'Does'], v)}" for k, v in groups.items())


def commands(tables: Table) -> str:
    rows = [
        [code(f"/{c['name']}", c["usage"]), prose(f"{c['summary']}. {c['details']}".strip())]
        for c in tables["commands"]
    ]
    return table(["Command", "Does"], rows)


def settings(tables: Table) -> str:
    rows = []
    for key in tables["settings"]:
        span = [f"{key['min']} to {key['max']}"] if key["max"] else []
        allowed = ", ".join([*map(code, key["choices"]), *span])
        default = "" if key["default"] is None else code(json.dumps(key["default"]))
        name = code(f"[{key['section']}]" if key["section"] else "", key["name"])
        rows.append([name, default, prose(key["help"]) + (f": {allowed}" if allowed else "")])
    return table(["Key", "Default", "Sets"], rows)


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
    parts = {part.__name__: part for part in (subcommands, flags, commands, settings)}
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
