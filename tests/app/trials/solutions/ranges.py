from itertools import groupby


def expand(text):
    numbers = set()
    for item in text.split(",") if text.strip() else ():
        first, last = map(int, item.split("-") if "-" in item else (item, item))
        if last < first:
            raise ValueError(item)
        numbers.update(range(first, last + 1))
    return sorted(numbers)


def compress(numbers):
    stretches = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in pairs] for _, pairs in stretches]
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
