"""Times import, check, scan and install on a folder of a thousand agent and skill files.

python benchmarks/sharing.py [SOURCE]
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import recif

FILES = 1000
HEADERS = (
    "description: Reviews module {n}\ntools: Read, Grep, Edit\nmodel: sonnet",
    'description: Use it for this: module {n}\n<example>\nuser: "Go"\n</example>\ncolor: red',
    'description: "Tests module {n}"\nversion: 1.10\ntags: [a, b]\ntools:\n  - Read\n  - Bash',
)


def make_source(folder: Path) -> Path:
    """The bodies are 5 kB stretches of Récif's own code, so that the scanner has real text to read."""
    text = "".join(file.read_text() for file in sorted(Path(recif.__file__).parent.rglob("*.py")))
    for n in range(FILES):
        file = folder / (f"agents/agent-{n}.md" if n % 2 else f"skills/skill_{n}/SKILL.md")
        start = n * 5000 % (len(text) - 5000)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"---\n{HEADERS[n % 3].format(n=n)}\n---\n{text[start : start + 5000]}\n")
    return folder


def main() -> None:
    with TemporaryDirectory() as scratch:
        source = Path(sys.argv[1]).resolve() if sys.argv[1:] else make_source(Path(scratch, "source"))
        project = Path(scratch, "project")
        project.mkdir()
        commands = {
            "import": ["team", "import", str(source), "--out", "../big"],
            "check": ["team", "check", "../big"],
            "scan": ["scan", "../big"],
            "install": ["team", "install", "../big", "--yes"],
            "uninstall": ["team", "uninstall", "big"],
        }
        for name, arguments in commands.items():
            began, before = time.monotonic(), sum(os.times()[2:4])
            done = subprocess.run(
                [sys.executable, "-m", "recif", *arguments], cwd=project, capture_output=True
            )
            wall, cpu = time.monotonic() - began, sum(os.times()[2:4]) - before
            print(f"{name:<10} {cpu:5.1f} s of CPU  {wall:5.1f} s  exit {done.returncode}")


if __name__ == "__main__":
    main()
