"""Fail when a source file includes what the layout keeps from it, does I/O where none belongs,
or leans on Linux outside the platform file.

Run it from the folder that holds src/.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path("src")
ROWS = [
    ["base"],
    ["term", "wire"],
    ["net", "room"],
    ["gate", "model"],
    ["agent", "sandbox", "project", "transfer", "tunnel", "relay", "route"],
    ["client"],
    ["tui", "lines", "mcp"],
    ["cli"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}

FOR_TESTS = ("_test", "_fuzz", "_bench", "_tool", "properties")
WITHOUT_IO = {"term", "wire", "room", "gate"}
# All that those folders may include besides each other, so a new header counts as I/O until listed.
HEADER_WITHOUT_IO = re.compile(
    r"""( base/(alloc|buf|clock|err|json_field|macros|reader|span|text|process/words)
        | assert|ctype|endian|errno|float|inttypes|limits|math|string|strings|sys/queue
        | std(align|arg|bool|def|int|io|lib) | arm_neon|immintrin
        | jansson|sodium|utf8proc|openssl/(bn|crypto|evp|hmac|kdf|sha)
        )\.h""",
    re.VERBOSE,
)
# The I/O that those headers declare all the same.
IO_CALL = re.compile(
    r"""(?<![\w.>])( v?[fd]?printf|v?f?scanf|f?puts|f?putc|putchar|f?getc|getchar|fgets|getline
        | f(d|re)?open|fread|fwrite|perror|popen|system|getenv|tmpfile|mkstemp|remove|rename
        | realpath|json_(load|dump)(f|fd|_file)|clock_now|timer_start )\(""",
    re.VERBOSE,
)
# What glibc offers and macOS does not. The steward runs only in Linux sandboxes.
LINUX_FILES = (SOURCE / "base/platform_linux.c", SOURCE / "sandbox/engine/steward")
LINUX_ONLY = re.compile(
    r"""(?<![\w.>])( accept4|pipe2|dup3|ppoll|prctl|syscall|renameat2|fallocate|memfd_create
        | memrchr|mempcpy|rawmemchr|strchrnul|explicit_bzero|reallocarray|getrandom|execvpe|clearenv
        | signalfd|eventfd|(epoll|timerfd|inotify)_\w+|sigtimedwait|setres[ug]id|ucred|SO_PEERCRED
        | SOCK_(CLOEXEC|NONBLOCK)|MSG_CMSG_CLOEXEC|O_(PATH|TMPFILE)|POLLRDHUP|tdestroy )\b""",
    re.VERBOSE,
)
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", re.S)
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<quoted>[^"]*)"|<(?P<angled>[^>]*)>)?')
PRIVATE_NAME = re.compile(r"(\w+_)?(private|internal)")
PRIVATE_WORDS = re.compile(r"\b[Pp]rivate to (?:(?P<folder>[\w/]+)/)?|^\w+\.h: what [^:]* share\.")


def private_folder(header: Path) -> Path | None:
    """The folder that alone may include a header, if its name or its opening comment says so."""
    opening = header.read_text().partition("*/")[0]
    said = PRIVATE_WORDS.search(" ".join(re.sub(r"/?\*", " ", opening).split()))
    if said and said["folder"] and header.is_relative_to(SOURCE / said["folder"]):
        return SOURCE / said["folder"]
    return header.parent if said or PRIVATE_NAME.fullmatch(header.stem) else None


def does_no_io(source: Path) -> bool:
    if source.stem.endswith(FOR_TESTS):
        return False
    name = source.relative_to(SOURCE)
    return name.parts[0] in WITHOUT_IO or bool(HEADER_WITHOUT_IO.fullmatch(name.as_posix()))


def include_fault(source: Path, include: re.Match[str]) -> str | None:
    name = include["quoted"] or include["angled"] or ""
    folder, header, other = source.parts[1], SOURCE / name, name.partition("/")[0]
    is_ours = other in ROW_OF and header.is_file()
    if {"", ".", ".."} & set(name.split("/")) or is_ours != bool(include["quoted"]):
        return 'write "folder/name.h" for a header under src/, and <name.h> for any other'
    if is_ours and other != folder and ROW_OF[other] >= ROW_OF[folder]:
        return f"{folder}/ may not include {other}/"
    if is_ours and (owner := private_folder(header)) and not source.is_relative_to(owner):
        return f"{name} is private to {owner.relative_to(SOURCE)}/"
    if does_no_io(source) and not does_no_io(header):
        return f"no I/O belongs here, and {name} is not known to be free of it"
    return None


def faults(source: Path) -> Iterator[str]:
    if source.parts[1] not in ROW_OF:
        yield f"{source}:1: its folder has no row in the layout"
        return
    is_portable = not source.stem.endswith(FOR_TESTS) and not any(
        map(source.is_relative_to, LINUX_FILES)
    )
    text = source.read_text()
    code = COMMENT_OR_LITERAL.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines = zip(text.split("\n"), code.split("\n"), strict=True)
    for number, (line, bare) in enumerate(lines, 1):
        if (include := INCLUDE.match(line)) and (fault := include_fault(source, include)):
            yield f"{source}:{number}: {fault}"
        if source.parts[1] in WITHOUT_IO and does_no_io(source) and (call := IO_CALL.search(bare)):
            yield f"{source}:{number}: no I/O belongs here, so {call[1]}() does not"
        if is_portable and (name := LINUX_ONLY.search(bare)):
            yield f"{source}:{number}: not every system has {name[1]}; go through base/platform.h"


def main() -> int:
    found = [fault for source in sorted(SOURCE.rglob("*.[ch]")) for fault in faults(source)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
