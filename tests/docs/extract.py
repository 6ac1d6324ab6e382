"""Writes the manual's C++ blocks as one program, which runs the tutorial. Usage: extract.py DOCS OUTPUT"""

import re
import sys
from pathlib import Path

docs, output = map(Path, sys.argv[1:])
parts = ['#include "tests/docs/given.hpp"']
for page in sorted(docs.glob("*.md")):
    text = page.read_text()
    blocks = [
        (match[1], f'#line {text.count(chr(10), 0, match.start()) + 2} "{page}"\n{match[1]}')
        for match in re.finditer(r"^```cpp\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    ]
    if page.stem == "tutorial":
        parts += ["int main(int argc, char** argv) {", *(located for _, located in blocks), "}"]
        continue
    for number, (code, located) in enumerate(blocks):
        body = located if code.startswith("struct") else f"inline void block_{number}() {{\n{located}}}"
        parts.append(f"namespace page_{page.stem} {{\n{body}\n}}")
output.write_text("\n".join(parts) + "\n")
