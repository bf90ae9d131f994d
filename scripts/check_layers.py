"""Fail when a source file includes a folder on its own row of the layout, or above it."""

import re
import sys
from pathlib import Path

ROWS = [
    ["base"],
    ["term", "wire"],
    ["net", "room"],
    ["gate", "model"],
    ["agent", "sandbox", "project", "transfer", "tunnel", "relay"],
    ["client"],
    ["tui", "lines", "mcp"],
    ["cli"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
WITHOUT_IO = {"term", "wire", "room"}
IO_HEADER = re.compile(r'#include [<"](event2/|unistd|sys/socket|base/(file|process))')


def faults(source: Path, folder: str) -> list[str]:
    is_test = source.stem.endswith(("_test", "_fuzz", "_bench", "_tool"))
    found = []
    for number, line in enumerate(source.read_text().splitlines(), 1):
        include = re.match(r'#include "(\w+)/', line)
        if include and include[1] != folder and ROW_OF[include[1]] >= ROW_OF[folder]:
            found.append(f"{source}:{number}: {folder}/ may not include {include[1]}/")
        if folder in WITHOUT_IO and not is_test and IO_HEADER.match(line):
            found.append(f"{source}:{number}: {folder}/ does no I/O")
    return found


def main() -> int:
    sources = sorted(Path("src").glob("*/**/*.[ch]"))
    found = [fault for source in sources for fault in faults(source, source.parts[1])]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
