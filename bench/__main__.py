"""Runs the named benchmarks, or all that need nothing from the user."""

import importlib
import pkgutil
import sys
from pathlib import Path
from types import ModuleType


def find_benchmarks() -> dict[str, ModuleType]:
    names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = {n: importlib.import_module(f"bench.{n}") for n in names if n != "__main__"}
    return {name: module for name, module in modules.items() if hasattr(module, "run")}


def main(arguments: list[str]) -> int:
    known = find_benchmarks()
    first_flag = next((i for i, word in enumerate(arguments) if word[:1] == "-"), len(arguments))
    names, flags = arguments[:first_flag], arguments[first_flag:]
    if unknown := [name for name in names if name not in known]:
        print(f"bench: there is no {unknown[0]}; choose from {', '.join(known)}", file=sys.stderr)
        return 2
    if flags and len(names) != 1:
        print(f"bench: flags follow the name of one of {', '.join(known)}", file=sys.stderr)
        return 2
    for name in names or [n for n in known if not getattr(known[n], "ON_REQUEST", False)]:
        print(f"== {name}", flush=True)
        sys.argv = [f"./dev bench {name}", *flags]
        known[name].run()
    return 0


sys.exit(main(sys.argv[1:]))
