"""Make sure that web/node_modules holds what the page is built from, or say why it cannot."""

import argparse
import fcntl
import json
import re
import subprocess
import sys
from pathlib import Path

WEB = Path(__file__).resolve().parents[1] / "web"
NODE_MIN = 18
# A machine with no network must not wait long to hear so.
INSTALL = ["npm", "ci", "--no-audit", "--no-fund", "--fetch-retries=0", "--fetch-timeout=20000"]


def has_node() -> bool:
    try:
        version = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    except OSError:
        return False
    major = re.match(r"v(\d+)", version)
    return major is not None and int(major[1]) >= NODE_MIN


def version_at(folder: str) -> str | None:
    try:
        return str(json.loads((WEB / folder / "package.json").read_bytes())["version"])
    except (OSError, ValueError, KeyError):
        return None


def is_installed(dev: bool) -> bool:
    locked = json.loads((WEB / "package-lock.json").read_bytes())["packages"]
    return all(
        version_at(folder) == package["version"]
        for folder, package in locked.items()
        if folder and (dev or not package.get("dev")) and not package.get("optional")
    )


def install(dev: bool) -> str | None:
    command = [*INSTALL, "--include=dev" if dev else "--omit=dev"]
    try:
        subprocess.run(command, cwd=WEB, check=True, capture_output=True)
    except FileNotFoundError:
        return "npm is not installed"
    except subprocess.CalledProcessError:
        return "its packages could not be fetched; 'npm ci' in web/ says why"
    return None


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true", help="the linters too")
    parser.add_argument("--offline", action="store_true", help="only check")
    options = parser.parse_args()

    if not has_node():
        return f"Node {NODE_MIN} or later is not installed"
    # Every build folder shares the one copy.
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(options.dev):
            return None
        if options.offline:
            return "its packages are missing; run 'npm ci --omit=dev' in web/"
        return install(options.dev)


if __name__ == "__main__":
    sys.exit(main())
