"""completions.py TABLES OUTPUT: write completions for the shell that reads a file of that name."""

import json
import re
import shlex
import sys
from pathlib import Path
from typing import Any

Table = dict[str, Any]
PATHS = {"FILE", "DIR"}


def choices(tables: Table, flag: Table) -> list[str]:
    if flag["value"] == "ENGINE":
        return list(tables["engines"])
    return str(flag["value"]).split("|") if "|" in flag["value"] else []


def for_bash(tables: Table) -> list[str]:
    names = " ".join(command["name"] for command in tables["subcommands"])
    lines = [
        "_hackhouse() {",
        "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} offer=()",
        '    case "$COMP_CWORD ${COMP_WORDS[1]} $before" in',
        f"    '1 '*) offer=(-W '{names} --help --version') ;;",
    ]
    for command in tables["subcommands"]:
        for flag in (flag for flag in command["flags"] if flag["value"]):
            words = f"-W '{' '.join(choices(tables, flag))}'"
            offer = {"FILE": "-f", "DIR": "-d"}.get(flag["value"], words)
            lines.append(f"    *' {command['name']} --{flag['name']}') offer=({offer}) ;;")
        flags = " ".join(f"--{flag['name']}" for flag in command["flags"])
        lines.append(f"    *' {command['name']} '*) offer=(-W '{flags}') ;;")
    return [
        *lines,
        "    esac",
        '    mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word")',
        "}",
        "complete -o filenames -F _hackhouse hackhouse",
    ]


def zsh_spec(tables: Table, flag: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([][:\\])", r"\\\1", text)

    words = f"({' '.join(choices(tables, flag))})" if choices(tables, flag) else " "
    action = {"FILE": "_files", "DIR": "_files -/"}.get(flag["value"], words)
    value = f":{escape(flag['value'])}:{action}" if flag["value"] else ""
    return shlex.quote(f"--{flag['name']}[{escape(flag['help'])}]{value}")


def for_zsh(tables: Table) -> list[str]:
    commands = tables["subcommands"]
    described = " ".join(shlex.quote(f"{c['name']}:{c['summary']}") for c in commands)
    lines = [
        "#compdef hackhouse",
        "if (( CURRENT == 2 )); then",
        f"    local -a subcommands=({described})",
        "    _describe command subcommands",
        "    return",
        "fi",
        "shift words; (( CURRENT-- ))",
        "case $words[1] in",
    ]
    for command in commands:
        specs = " \\\n    ".join(zsh_spec(tables, flag) for flag in command["flags"])
        lines.append(f"{command['name']}) _arguments {specs} ;;")
    return [*lines, "esac"]


def for_fish(tables: Table) -> list[str]:
    lines = ["complete -c hackhouse -f"]
    for command in tables["subcommands"]:
        first = ["-n", "__fish_use_subcommand", "-a", command["name"], "-d", command["summary"]]
        lines.append(f"complete -c hackhouse {shlex.join(first)}")
        for flag in command["flags"]:
            words = ["-n", f"__fish_seen_subcommand_from {command['name']}", "-l", flag["name"]]
            if flag["value"] in PATHS:
                words += ["-r", "-F"]
            elif flag["value"]:
                words += ["-x", "-a", " ".join(choices(tables, flag))]
            lines.append(f"complete -c hackhouse {shlex.join([*words, '-d', flag['help']])}")
    return lines


def main() -> None:
    source, output = map(Path, sys.argv[1:])
    writer = {"hackhouse": for_bash, "_hackhouse": for_zsh, "hackhouse.fish": for_fish}[output.name]
    output.write_text("\n".join(writer(json.loads(source.read_bytes()))) + "\n", "utf-8")


if __name__ == "__main__":
    main()
