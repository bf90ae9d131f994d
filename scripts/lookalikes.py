#!/usr/bin/env python3
"""lookalikes.py c|json: prints the characters that can be taken for others, and what each looks
like. The data is Unicode's (UTS #39), read from the system's ICU as the program is built, so that
the terminal and the page share one table and neither needs ICU to run."""

import ctypes
import ctypes.util
import json
import sys
import unicodedata

# Blanks that Unicode counts as symbols, and signs that could pass for an id suffix's.
ADDED = {"\u2800": "", "\ufffc": "", "\U0001d159": "", "\u2317": "#", "\u266f": "#"}
# Past this there are only ideographs without look-alikes, tags and private use.
END = 0x30000


def read_table() -> dict[str, str]:
    name = ctypes.util.find_library("icui18n")
    if not name:
        sys.exit("lookalikes.py: ICU is missing; install it (libicu-dev on Debian)")
    icu, version = ctypes.CDLL(name), name.partition(".so.")[2].split(".")[0]
    open_checker, skeleton = (icu[f"uspoof_{x}_{version}"] for x in ("open", "getSkeletonUTF8"))
    open_checker.restype = ctypes.c_void_p
    status, out = ctypes.c_int(), ctypes.create_string_buffer(256)
    checker = ctypes.c_void_p(open_checker(ctypes.byref(status)))
    table = {}
    for char in map(chr, range(END)):
        # Names are decomposed before the table is used.
        if unicodedata.category(char)[0] == "C" or not unicodedata.is_normalized("NFD", char):
            continue
        size = skeleton(checker, 0, char.encode(), -1, out, len(out), ctypes.byref(status))
        if status.value > 0:
            sys.exit(f"lookalikes.py: ICU failed with status {status.value}")
        if (looks := out.raw[:size].decode()) != char:
            table[char] = looks
    return dict(sorted({**table, **ADDED}.items()))


def print_c(table: dict[str, str]) -> None:
    print('#include "room/look.h"')
    print(f"const size_t lookalike_count = {len(table)};")
    print("const struct lookalike lookalikes[] = {")
    for char, looks in table.items():
        escaped = "".join(f"\\{byte:03o}" for byte in looks.encode())
        print(f'{{{ord(char)}, "{escaped}"}},')
    print("};")


if sys.argv[1:] == ["c"]:
    print_c(read_table())
elif sys.argv[1:] == ["json"]:
    print(json.dumps(read_table()))
else:
    sys.exit(__doc__)
