"""Turn a file into C: NAME.EXT becomes `const struct span embedded_NAME_EXT`, NUL-terminated."""

import re
import sys
from pathlib import Path


def main(source: Path, target: Path) -> None:
    data = source.read_bytes()
    name = "embedded_" + re.sub(r"\W", "_", source.name)
    rows = (",".join(map(str, data[at : at + 32])) + ",\n" for at in range(0, len(data), 32))
    target.write_text(
        '#include "base/span.h"\n'
        f"static const uint8_t bytes[] = {{\n{''.join(rows)}0}};\n"
        f"const struct span {name} = {{bytes, {len(data)}}};\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
