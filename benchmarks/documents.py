"""Measures how the time and the memory that reading a source takes grow with its size.

Each source is made here, then read in a process of its own. Searching adds a quotation and a figure that
are on no page. The processor time and the peak memory are those above a tiny source
of the same format, and each is the least of three tries.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rig import report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

GROWTH, SLACK, TRIES = 5, 1.2, 3
READ = """
import sys
from pathlib import Path
from recif.documents.citations import Library
from recif.documents.facts import check_document
from recif.documents.reading import text_of

file = Path(sys.argv[1])
text = text_of(file.name, file.read_bytes())
if sys.argv[2:]:
    claim = f"Il dit « ces mots ne sont nulle part » et 77,77 % ({file.name})."
    found = check_document("a.md", claim, Library([file.name], {}, [], lambda _: text))
    assert [each.status for each in found] == ["fails", "fails"]
"""


def make(file, size):
    from support import documents

    if file.suffix == ".pdf":
        line = "La zone {0} compte {1} loueurs, dont les ventes progressent plus vite que celles des autres."
        pages = [[" ".join(line.format(page, page + n) for n in range(12))] for page in range(size)]
        file.write_bytes(documents.pdf(pages))
    else:
        rows = ([f"Client {row}", row * 1000, row * 1000.5, "Lyon", f"F-{row}"] for row in range(size))
        file.write_bytes(documents.xlsx(Ventes=rows))


def cost(file, *more):
    """Seconds of processor time, and megabytes."""

    def once():
        _, status, used = os.wait4(subprocess.Popen([sys.executable, "-c", READ, file, *more]).pid, 0)
        assert not status
        return used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)

    return [min(each) for each in zip(*(once() for _ in range(TRIES)), strict=True)]


def main():
    for suffix, unit, size in ((".pdf", "pages", 500), (".xlsx", "rows", 100_000)):
        with TemporaryDirectory() as folder:
            files = {n: Path(folder, f"source{n}{suffix}") for n in (1, size // GROWTH, size)}
            for n, file in files.items():  # Elsewhere, since a child's peak starts from its parent's.
                subprocess.run([sys.executable, __file__, file, str(n)], check=True)
            for job, more in (("read", ()), ("read and searched", ("search",))):
                tiny, small, large = (cost(file, *more) for file in files.values())
                print(f"{size:,} {unit}, {job}: {large[0]:.2f} s and {large[1]:.0f} MB in all")
                for place, (what, floor) in enumerate((("time", 0.01), ("memory", 1))):
                    growth = (large[place] - tiny[place]) / max(small[place] - tiny[place], floor)
                    report(f"  {what}, for {GROWTH} times the size", growth, "x", GROWTH * SLACK)


if __name__ == "__main__":
    make(Path(sys.argv[1]), int(sys.argv[2])) if sys.argv[1:] else main()
