"""Measures how many secrets the scan finds and the logs mask, and how often each is wrong.

Run it with `.venv/bin/python benchmarks/leaks.py`. The samples are model-written formats filled at random.
It exits 1 if the scan misses a target.
"""

import sys
import time
from collections import Counter
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.tokens import SETTINGS, look_alikes, passwords, secrets

from recif.core.secrets.leaks import find_leaks, without_leaks
from recif.core.secrets.masking import Masker

DRAWS = 20
CAUGHT, FALSE_ALARMS = 0.98, 0.02


def share(label, texts, flags, wanted):
    wrong = Counter(name for name, text in texts if bool(flags(text)) != wanted)
    flagged = len(texts) - wrong.total() if wanted else wrong.total()
    print(f"  {label:14}{flagged:5}/{len(texts)}  {flagged / len(texts):6.1%}  {dict(wrong) or ''}")
    return flagged / len(texts)


def measure(flags):
    random = Random(1)
    drawn = [each for _ in range(DRAWS) for each in secrets(random).items()]
    caught = [
        share(setting, [(name, form.format(secret)) for name, secret in drawn], flags, True)
        for setting, form in SETTINGS.items()
    ]
    harmless = [(text[:20], text) for _ in range(DRAWS) for text in look_alikes(random)]
    return min(caught), share("look-alikes", harmless, flags, False)


def measure_passwords(hide):
    for name in ("first", "second"):
        stated, harmless = passwords(name)
        hidden = sum(password not in hide(text) for password, text in stated)
        alarms = sum(hide(text) != text for text in harmless)
        print(f"  passwords, {name} set: {hidden}/{len(stated)}; false alarms: {alarms}/{len(harmless)}")


def main():
    masker = Masker()
    print(f"{len(secrets(Random()))} formats, {DRAWS} draws of each.\nScan and memory:")
    caught, false_alarms = measure(find_leaks)
    measure_passwords(without_leaks)
    print("Log masking:")
    measure(lambda text: masker.text(text) != text)
    measure_passwords(masker.text)
    source = "".join(file.read_text() for file in Path(__file__).parents[1].glob("src/**/*.py"))
    for label, function in (("scan", find_leaks), ("masking", masker.text)):
        began = time.process_time()
        function(source)
        print(f"{label}: {(time.process_time() - began) * 1e6 / len(source):.2f} s of CPU for 1 MB of code")
    return caught < CAUGHT or false_alarms > FALSE_ALARMS


if __name__ == "__main__":
    sys.exit(main())
