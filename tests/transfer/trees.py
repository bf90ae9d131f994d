"""Files and folders to send, and ways to compare what arrived."""

import os
import random

MIB = 1024 * 1024


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


def plant(root, tree):
    """`tree` maps names to bytes, to the target of a link, or to another tree."""
    root.mkdir(exist_ok=True)
    for name, content in tree.items():
        if isinstance(content, dict):
            plant(root / name, content)
        elif isinstance(content, str):
            (root / name).symlink_to(content)
        else:
            (root / name).write_bytes(content)
    return root


def survey(path):
    """The inverse of `plant`."""
    if path.is_symlink():
        return os.readlink(path)
    if path.is_dir():
        return {entry.name: survey(entry) for entry in path.iterdir()}
    return path.read_bytes() if path.exists() else {}


def is_executable(path):
    return bool(path.stat().st_mode & 0o100)


def partial_size(folder):
    return sum(part.stat().st_size for part in folder.glob(".hackhouse-*"))


def attributes(root):
    """The mode, the modification time and any link target of each entry."""
    paths = [root, *root.rglob("*")]
    return {
        str(path.relative_to(root)): (
            oct(path.lstat().st_mode),
            path.lstat().st_mtime_ns,
            os.readlink(path) if path.is_symlink() else None,
        )
        for path in paths
    }


def nest(root, depth):
    """`depth` folders within each other below `root`, and a file in the deepest."""
    deepest = root.joinpath(*"d" * depth)
    deepest.mkdir(parents=True)
    (deepest / "leaf").write_bytes(b"leaf")
    return (deepest / "leaf").relative_to(root)
