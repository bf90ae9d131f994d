"""Benchmarks. Each module with a `run` function is one; `./dev bench` runs them."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
