"""Turn a file into C: NAME.EXT becomes `const struct span embedded_NAME_EXT`, NUL-terminated."""

import re
import sys
from pathlib import Path


def main(source: Path, target: Path) -> None:
    data = source.read_bytes()
    name = "embedded_" + re.sub(r"\W", "_", source.name)
    # A compiler reads a string many times faster than a list of numbers.
    text = "".join(f"\\{byte:o}" for byte in data)
    target.write_text(
        '#include "base/span.h"\n'
        f'static const uint8_t bytes[] = "{text}";\n'
        f"const struct span {name} = {{bytes, {len(data)}}};\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
