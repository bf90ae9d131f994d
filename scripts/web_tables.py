"""web_tables.py TABLES.json OUTPUT.json: write what the browser page takes from the C tables."""

import json
import sys
from pathlib import Path


def main() -> None:
    tables = json.loads(Path(sys.argv[1]).read_text())
    settings = {(row["section"], row["name"]): row["default"] for row in tables["settings"]}
    limits = tables["limits"] | {"RESUME_MS": 1000 * settings["files", "resume_seconds"]}
    rows = ",\n".join(
        f"    {json.dumps({key: row[key] for key in ('name', 'usage', 'summary')})}"
        for row in tables["commands"]
    )
    head = json.dumps({"limits": limits}, indent=2).removesuffix("\n}")
    Path(sys.argv[2]).write_text(f'{head},\n  "commands": [\n{rows}\n  ]\n}}\n')


if __name__ == "__main__":
    main()
