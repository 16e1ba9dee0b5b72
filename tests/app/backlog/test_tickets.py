"""Tickets read the same however people keep them."""

import json

import pytest

from recif.app.backlog.sources import from_path
from recif.core.errors import InputError

CHECKLIST = """\
# To do

Some words that are no ticket.

- [x] Done already
  - [ ] and so is this
- [ ] Add the café menu
  It has prices.

  - [ ] in euros
  ```
  - [ ] sample
  ```
* [ ] Print it (depends on: the café menu)

```
- [ ] An example
```
<!--
- [ ] Put aside
-->
- Later
    1. [ ] The price depends on the hour
- [ ] ~~Dropped~~
- [a link](https://example.org)
"""
SPEC_KIT = """\
# Tasks: Albums

## Format: `[ID] [P?] [Story] Description`
- **[P]**: Can run in parallel

## Phase 1: Setup
- [X] T001 Create the project
- [ ] T002 [P] Add the linter
- [ ] T003 [P] Add the database
## Phase 2: User Story 1 (Priority: P1)
### Implementation
- [ ] T004 [P] [US1] Model in src/album.py
- [ ] T005 [US1] Service
- [ ] T006 [US1] Route
## Phase 3: User Story 2
- [ ] T007 [US2] Search (depends on T004)
## Phase 4: Polish
- [ ] T008 [P] Docs
"""


def read(folder, text, name="TODO.md", encoding="utf-8"):
    (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode(encoding))
    return from_path(file, folder)[0]


def needs(tickets):
    return {ticket.key: ticket.needs for ticket in tickets}


def test_a_checklist(tmp_path):
    menu, printing, price = read(tmp_path, CHECKLIST)
    assert menu.title == "Add the café menu"
    assert menu.goal == "Add the café menu\nIt has prices.\n\n- [ ] in euros\n```\n- [ ] sample\n```"
    assert (printing.needs, price.needs, price.title) == ([menu.key], [], "The price depends on the hour")


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text, "utf-16"),
        (lambda text: text.replace("    1.", "\t1.").rstrip(), "cp1252"),
        (lambda text: text.replace("[ ] Add", "[\u00a0]\u00a0Add").replace("* [ ]", " + []"), "utf-8"),
    ],
)
def test_a_checklist_as_people_save_it(tmp_path, change, encoding):
    assert read(tmp_path, change(CHECKLIST), encoding=encoding) == read(tmp_path, CHECKLIST)


def test_a_dependency_is_found_however_its_accents_were_typed(tmp_path):
    assert read(tmp_path, "- [ ] Cafe\u0301\n- [ ] Print\n  Depends on: café")[1].needs == ["café"]


def test_a_list_with_no_boxes_and_items_of_one_name(tmp_path):
    tickets = read(tmp_path, "1. Fix it\n2. Fix it\n   Again.\n3. Ship\n   Depends on: 1 and #2\n")
    assert needs(tickets) == {"fix it": [], "fix it (2)": [], "ship": ["fix it", "fix it (2)"]}


def test_spec_kit_runs_in_turn_but_for_marked_tasks_and_stories(tmp_path):
    tickets = read(tmp_path, SPEC_KIT, "specs/albums/tasks.md")
    assert needs(tickets) == {
        "t002": [],
        "t003": [],
        "t004": ["t002", "t003"],
        "t005": ["t004"],
        "t006": ["t005"],
        "t007": ["t002", "t003", "t004"],
        "t008": ["t006", "t007"],
    }
    assert tickets[2].title == "T004 Model in src/album.py"
    assert "`specs/albums/tasks.md`" in tickets[2].goal


@pytest.mark.parametrize(
    "wrap", [lambda t: {"tasks": t}, lambda t: {"old": {}, "master": {"tasks": t}}, list]
)
def test_task_master(tmp_path, wrap):
    steps = [{"id": 1, "title": "Header", "status": "done"}, {"id": 2, "title": "Rows", "details": None}]
    tasks = [
        {"id": 1, "title": "Set up", "status": "done", "dependencies": []},
        {
            "id": 2,
            "title": "Export",
            "details": "As CSV.",
            "testStrategy": "Read it back.",
            "subtasks": steps,
        },
        {"id": 3, "title": "Import", "status": "in-progress", "dependencies": [1, "2.2"], "priority": "low"},
    ]
    export, second = read(tmp_path, json.dumps(wrap(tasks)), "tasks.json")
    assert export.goal == "Export\n\nAs CSV.\n\nIts steps:\n\n- Rows\n\nHow to test it: Read it back."
    assert second.needs == [export.key]


def test_a_folder(tmp_path):
    files = {
        "10-ship.md": "---\ntitle: Ship: at last\ndepends-on: [2, 1-old]\n---\nSoon.",
        "2-build.txt": "Build it\nWith care.",
        "1-old.md": "---\nstatus: Done\n---\n# Old",
        "README.md": "How we keep tickets",
        ".DS_Store": "",
        "sketch.png": "",
    }
    (folder := tmp_path / "tickets").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    (build, ship), notices = from_path(folder, tmp_path)
    assert (build.title, ship.goal, ship.needs) == ("Build it", "Ship: at last\n\nSoon.", [build.key])
    assert [notice.split()[0] for notice in notices] == ["sketch.png"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.md", "Only words.", "holds no ticket"),
        ("a.md", "- [ ] One\n  Depends on: Three\n- [ ] Two", "'Three', which names no ticket"),
        ("a.md", "- [ ] One (depends on Two)\n- [ ] Two (depends on One)", "depend on each other"),
        ("a.md", "- [ ] A1 One, after: B2\n- [ ] B2 Two (depends on A1)", "depend on each other"),
        ("a.json", '{"tasks": [{"id": 1}]}', "title' is missing"),
        ("a.json", '{"tasks": [{"id": 1, "title": "A", "dependencies": [9]}]}', "'9', which names no"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, text, said):
    with pytest.raises(InputError, match=said):
        read(tmp_path, text, name)
