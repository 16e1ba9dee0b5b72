"""Journal replay, wherever a crash cuts the file."""

import asyncio
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.texts import soup

from recif.core.brief import Brief, Charter
from recif.core.config.schema import Config
from recif.core.errors import InputError
from recif.core.events import RunStarted, Told
from recif.core.secrets.masking import Masker
from recif.kernel.journal import Journal, read

BRIEF = Brief(path="root", goal="Go", role="worker")
START = RunStarted(charter=Charter(run="run", brief=BRIEF, config=Config(), base="base", origin="base"))
texts = st.lists(soup("\r", "\0", "\u2028", "\x85", '"', "\\", "é", "🐠"), min_size=1, max_size=6)


def reopen(path):
    return Journal(path, Masker(), path.with_name("private"))


def play(path, said, order):
    """Takes a step for each text, and gives those whose effect it had to have."""
    journal, effects = reopen(path), []

    async def steps():
        for index in order:

            async def effect(index=index):
                effects.append(index)
                return Told(text=said[index])

            assert (await journal.step(f"step-{index}", Told, effect)).text == said[index]

    asyncio.run(steps())
    return effects


@contextmanager
def written(said):
    with TemporaryDirectory() as folder:
        reopen(path := Path(folder, "journal.jsonl")).append(START)
        play(path, said, range(len(said)))
        yield path


@given(texts, st.data())
def test_after_a_cut_at_any_byte_only_the_unrecorded_steps_are_taken_in_any_order(said, data):
    with written(said) as path:
        whole = path.read_bytes()
        lost = data.draw(st.integers(0, 1000)) % (len(whole) - whole.index(b"\n"))
        path.write_bytes(kept := whole[: len(whole) - lost])
        recorded, order = kept.count(b"\n") - 1, data.draw(st.permutations(range(len(said))))

        assert [event.text for event in read(path)[1:]] == said[:recorded]
        assert play(path, said, order) == [index for index in order if index >= recorded]
        assert play(path, said, order) == []
        assert sorted(event.text for event in read(path)[1:]) == sorted(said)


@given(texts, st.data())
def test_a_hole_is_forgiven_in_the_last_record_and_named_in_any_other(said, data):
    with written(said) as path:
        lines = path.read_bytes().splitlines(keepends=True)
        number = data.draw(st.integers(0, len(said)))
        size = data.draw(st.integers(1, 60))
        lines[number] = bytes(size) + lines[number][size:]
        path.write_bytes(b"".join(lines))

        if number == len(said):
            assert play(path, said, range(len(said))) == [number - 1]
            assert [event.text for event in read(path)[1:]] == said
        else:
            with pytest.raises(InputError, match=f"line {number + 1}:"):
                reopen(path)
            assert path.read_bytes() == b"".join(lines)
