"""The readers of what agents write, and the writers that keep it harmless."""

import json
import unicodedata
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.texts import json_values, sentences, soup, words

from recif.core.events import SessionEnded
from recif.core.formats.outline import outline
from recif.core.formats.replies import last_json_object, section
from recif.core.formats.text import code_span, headline, plain_markdown, strip_controls
from recif.core.plan import Plan, Task
from recif.core.session import SessionResult
from recif.memory.proposals import KINDS, memory_events
from recif.memory.records import MALFORMED
from recif.modules import messages

MARKDOWN = MarkdownIt()
objects = st.dictionaries(words, json_values, max_size=3)
prose = soup("```json", "```", "[", "]", "}", '"').filter(lambda text: "{" not in text)
markup = soup(
    "\x1b", "[31m", "\x9b", "\u202e", "\r", "[a](b)", "![", "<b>", "<a:b>", "`", "*", "\\", "#", "|"
)
bullets = st.sampled_from(["- {}: {}", "* **{}**: {}", "- **{}:** {}"])


@given(prose, objects, prose, objects, prose, st.sampled_from([None, 2]))
def test_the_last_object_is_found_among_any_prose(before, example, between, answer, after, indent):
    reply = before + json.dumps(example) + between + json.dumps(answer, indent=indent) + after

    assert last_json_object(f'{reply}\n## Memory Events\n[{{"text": "More"}}]') == answer


@given(objects, st.lists(st.dictionaries(words, st.integers()), min_size=1, max_size=3), st.data())
def test_nothing_stands_in_for_an_answer_that_was_cut_short(example, tasks, data):
    answer = json.dumps({"tasks": tasks})

    assert (
        last_json_object(f"{json.dumps(example)} {answer[: data.draw(st.integers(2, len(answer) - 1))]}")
        is None
    )


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{"score": 8}\nIt returns {} when empty.', {"score": 8}),
        ('My verdict: {"Score": 8}\n{}', {"Score": 8}),
        ('{"score": 8}\nSet it to:\n```json\n{"debug": true}\n```', {"score": 8}),
        ('{"score": 8}\nIt builds {"name": value} twice.', {"score": 8}),
        ('Like {"score": 8}. Mine: {"score": "poor"}', {"score": "poor"}),
        ('Like {"score": 8}. Mine:\n{"verdict": "poor"}', {"verdict": "poor"}),
        ('{"score": 8}\nMine: {"why": "slow", "score": two}', None),
        ('{"score": 8}\nMine: {"why": "it is sl', None),
        ("Nothing but {}", {}),
    ],
)
def test_a_remark_never_displaces_the_answer_and_an_example_never_stands_in(reply, answer):
    assert last_json_object(reply, ["score", "problems"]) == answer


@given(
    st.lists(st.tuples(st.sampled_from(["Note", "NOTE:", "Notes", "Other"]), st.integers(1, 6), sentences))
)
def test_a_section_is_the_last_of_its_title(parts):
    reply = "".join(f"{'#' * level} {title}\n\n{text}\n" for title, level, text in parts)
    notes = [None, *(text for title, _, text in parts if title in ("Note", "NOTE:"))]

    assert section(reply, "note") == notes[-1]


@given(markup, st.integers(2, 30))
def test_no_text_can_drive_a_terminal(text, width):
    assert {
        each for each in strip_controls(text) if unicodedata.category(each) == "Cc" or each == "\u202e"
    } <= {
        "\n",
        "\t",
    }
    assert len(line := headline(text, width)) <= width
    assert line == strip_controls(line).replace("\n", "")


@given(markup)
def test_no_text_becomes_a_link_or_a_tag(text):
    def kinds(markdown):
        return {token.type for token in MARKDOWN.parseInline(markdown)[0].children}

    assert kinds(plain_markdown(text)) <= {"text", "em_open", "em_close"}
    assert kinds(code_span(f"{text}x")) == {"code_inline"}


@given(
    st.lists(st.tuples(st.sampled_from(["blocker", "Alert", "PROPOSAL"]), sentences), max_size=5),
    bullets,
    sentences,
)
def test_messages_are_read_in_order_and_only_from_their_section(sent, form, other):
    listed = "\n".join(form.format(*each) for each in sent)
    reply = f"- blocker: {other}\n## Messages\n{listed}\n## Note\n- alert: {other}"
    ended = SessionEnded(session="work-1", result=SessionResult("done", reply), commit="")
    alone = SimpleNamespace(events=lambda *_: [])
    found = messages._read(SimpleNamespace(path="root/a", run=alone), ended)

    assert [(each.kind, each.text) for each in found] == [(kind.lower(), text) for kind, text in sent]


@given(st.lists(st.tuples(st.sampled_from(["fact", "Lesson", "decision"]), sentences), max_size=4), bullets)
def test_memory_events_read_alike_as_bullets_and_as_json(events, form):
    as_json = json.dumps([{"kind": kind, "text": text} for kind, text in events])
    for block in (f"```json\n{as_json}\n```", "\n".join(form.format(*each) for each in events)):
        found = memory_events(f"Done.\n\n## Memory Events\n{block}")

        assert [(each.kind, each.text) for each in found] == [(kind.lower(), text) for kind, text in events]


@given(
    soup(
        "- ",
        "1. ",
        "[",
        "]",
        "{",
        "}",
        '"text"',
        ":",
        ",",
        "```",
        "fact",
        "(",
        ")",
        "evidence: ",
        "a.py:1",
        "\x1b",
    )
    | st.dictionaries(
        st.sampled_from(["text", "kind", "scope", "evidence", "why", "events"]), json_values
    ).map(json.dumps)
)
def test_any_memory_block_gives_clean_proposals_of_known_kinds(block):
    for proposal in memory_events(f"## Memory Events\n{block}"):
        assert proposal.kind in (*KINDS.values(), MALFORMED)
        assert proposal.text == strip_controls(proposal.text) != ""


def test_the_outline_of_a_plan_has_every_field_in_under_half_the_size_of_its_schema():
    schema = Plan.model_json_schema()
    text = outline(schema)

    assert all(f"  {name}" in text for name in (*Plan.model_fields, *Task.model_fields))
    assert ("  tasks: Array<Task>\n" in text, '  complexity?: "auto" | "simple"' in text) == (True, True)
    assert 2 * len(text) < len(json.dumps(schema))
