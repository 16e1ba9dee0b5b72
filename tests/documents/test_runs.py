"""Sources before a run, documents under review, and what the reader is handed."""

import sys

import pytest
from support import documents
from support.project import task

from recif.documents.reading import text_of
from recif.documents.writers import pdf
from recif.documents.writers.layout import Layout

ALONE = "--max-agents", 1
IN_MEMORY = pytest.mark.in_memory


def delivers(project, *drafts):
    """Has the agent leave each set of files in turn."""
    for attempt, files in enumerate(drafts, 1):
        documents.put(project.desk / str(attempt), files)
    project.script("""
        for file in (DESK / str(attempt)).iterdir() if step == "work" else ():
            Path(file.name).write_bytes(file.read_bytes())
            say("Write it")
    """)


def names(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


@IN_MEMORY
def test_every_unreadable_source_is_named_before_anything_is_spent(project):
    bad = {"scan.pdf": documents.scan(), "cassé.xlsx": b"PK", "tout.zip": documents.bomb()}
    documents.put(project.desk / "in", bad | {"~$open.docx": b"\0", "bon.csv": b"a,b\n"})

    refused = project.run("Étudie", "--context", project.desk / "in", "--out", "out")

    assert (refused.code, project.sessions(), (project.root / ".recif").exists()) == (2, [], False)
    assert [name for name in (*bad, "~$open", "bon.csv") if name in refused.err] == list(bad)
    on_code = project.recif("run", "Fix the crash", "--context", project.desk / "in/cassé.xlsx", "--dry-run")
    assert (on_code.code, "cassé.xlsx has no text form: it is damaged" in on_code.out) == (0, True)


@IN_MEMORY
def test_scanned_pages_and_unknown_formats_are_noted(empty_folder):
    documents.put(
        empty_folder.root / "in", {"a.pdf": documents.scan(documents.pdf([["Un"]])), "b.xls": bytes(99)}
    )

    empty_folder.write({"in/c.csv": ""})

    shown = empty_folder.recif("run", "Étudie", "--context", "in", "--format", "html", "--dry-run").out
    forgotten = empty_folder.recif("run", "Étudie", "--format", "html", "--dry-run").out

    assert "a.pdf has no text on these pages, which may be scans or pictures: 2." in " ".join(shown.split())
    assert "unable to open in/b.xls" in shown
    assert "in/c.csv is empty." in shown
    assert ("will not see in/a.pdf" in forgotten, "will not see" in shown) == (True, False)


@IN_MEMORY
def test_a_format_that_cannot_be_written_stops_the_pre_flight(empty_folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)

    missing, unknown = (empty_folder.run("Étudie", "--format", name) for name in ("docx,PDF", "doc"))

    assert (missing.code, '".[pdf]"' in missing.err) == (2, True)
    assert (unknown.code, "Did you mean 'docx'?" in unknown.err) == (2, True)


def test_a_docx_is_checked_reviewed_and_diffed_as_text(project):
    project.configure(attempts=3)
    drafts = (
        b"Not a DOCX",
        *(documents.docx(f"Coût : 18,50 + 21,50 = {total}") for total in ("90,00", "40,00")),
    )
    delivers(project, *({"etude.docx": draft} for draft in drafts))

    done = project.run("Étudie", "--out", project.desk / "out", *ALONE)

    _, damaged, wrong = (session.feedback for session in project.sessions(step="work"))
    assert "etude.docx: it is damaged" in damaged
    assert "etude.docx: the sum 18,50 + 21,50 is 40, not 90,00" in wrong
    assert "21,50 = 40,00" in project.sessions(step="review")[0].prompt
    assert (done.verified_by, done.facts["sums"]) == ("review", 1)
    assert "+Coût : 18,50 + 21,50 = 40,00" in project.recif("diff").out
    assert project.shell("recif diff | git apply").code == 0
    assert (project.root / "etude.docx").read_bytes() == drafts[-1]


def test_a_document_changed_in_a_run_on_code_is_reviewed_as_a_diff(project):
    documents.put(project.root, {"prix.xlsx": documents.xlsx(Prix=[["Ville", 39], ["Cargo", 139]])})
    project.commit({})
    delivers(project, {"prix.xlsx": documents.xlsx(Prix=[["Ville", 39], ["Cargo", 149]])})

    done = project.run("Raise the price", *ALONE)

    assert "-| Cargo | 139 |\n+| Cargo | 149 |" in project.sessions(step="review")[0].prompt
    assert done.verified_by == "review"


@pytest.mark.parametrize(
    ("name", "data", "verified_by"),
    [("a.pdf", documents.scan(), "nothing"), ("a.odt", bytes(99), "nothing"), ("a.png", bytes(99), "review")],
    ids=["scan", "unknown", "picture"],
)
def test_a_file_that_no_one_could_read_is_never_verified(empty_folder, name, data, verified_by):
    delivers(empty_folder, {name: data, "lisez-moi.md": b"Voir le fichier."})

    done = empty_folder.run("Étudie", "--out", "out", *ALONE)

    assert (done.status, done.verified_by) == ("delivered", verified_by)
    assert done.warnings == [f"The reviewer could not be shown {name} as text."]


@IN_MEMORY
def test_the_rubric_judges_the_final_deliverable_and_notes_are_not_handed_over(empty_folder):
    project = empty_folder
    project.write({"mon étude.txt": "Le marché compte 412 loueurs."})
    project.script("""
        cited = "Il y a 412 loueurs ([étude](<.recif/context/mon étude.txt>)), soit 2 h + 30 min = 150 min."
        if step == "work" and name == "root":
            write("rapport/fin.md", "Fin.")
        elif step == "work":
            write({"facts": "faits.md", "one": "rapport/un.md", "two": "rapport/deux.md"}[name], cited)
            write(f"notes/{name}.md")
        elif name != "root":
            say({"score": 9, "rubric": [{"criterion": "It could be published as it is", "score": 2}]})
    """)
    stages = task("facts", role="market-researcher"), task("one", needs=["facts"]), task("two", needs=["one"])
    plan = project.plan(*stages)[:2]

    done = project.run(*plan, "--team", "marketing", "--context", "mon étude.txt", "--out", "out")

    rubric = project.journal("run_started")[0]["charter"]["config"]["rubric"]
    stage, *_, final = (session.prompt for session in project.sessions(step="review"))
    assert (done.status, project.journal("rejected")) == ("delivered", [])
    assert (rubric[0] in stage, rubric[0] in final) == (False, True)
    assert "### faits.md (working notes" in final
    assert "rapport/un.md: the sum 2 h + 30 is" in final
    handed = {"rapport/un.md", "rapport/deux.md", "sources/mon étude.txt"}
    assert names(project.root / "out") == handed
    assert "(../sources/mon%20%C3%A9tude.txt)" in (project.root / "out/rapport/un.md").read_text()
    assert "faits.md" in names(project.root / ".recif/runs" / done.run / "notes")

    project.run("--from", done.run, "Conclus", *ALONE)

    assert names(project.root / "out") == {*handed, "rapport/fin.md"}


def test_text_stays_text_in_every_format_and_a_broken_picture_loses_nothing(empty_folder):
    text = '#read("/etc/hostname") <script>alert(1)</script> $x$ @a'
    links = "[clic](javascript:alert(1)) ![loin](https://example.org/a.png)\n\n## Sources\n\n- Un entretien"
    files = {"a.md": f"# T\n\n{text}\n\n{links}".encode(), "b.md": b"![Courbe](b.png)", "b.png": b"\0"}
    delivers(empty_folder, files)

    done = empty_folder.run("Étudie", "--out", "out", "--format", "html,docx,pdf", *ALONE)

    out = empty_folder.root / "out"
    for name in ("a.html", "a.docx", "a.pdf"):
        written = text_of(name, (out / name).read_bytes())
        assert (text in written, written.count("Sources")) == (True, 1)
    assert not any(tag in (out / "a.html").read_text() for tag in ("<script", "<img", 'href="javascript'))
    assert "Courbe" in text_of("b.docx", (out / "b.docx").read_bytes())
    assert "b.pdf could not be written" in done.warnings[0]


def test_a_narrow_column_beside_long_cells_keeps_room_for_its_longest_word(tmp_path):
    long = "Une tournée déjà dense et une marque connue de tous"
    table = f"| Nom | A | B | C |\n|-|-|-|-|\n| Boulangeries | 8,20 € la formule | {long} | {long} |"
    layout = Layout(f"{table}\n\n- [x] Fait", tmp_path / "a.md", tmp_path)

    pdf.write(layout, tmp_path / "a.pdf")

    text = text_of("a.pdf", (tmp_path / "a.pdf").read_bytes())
    assert ("Boulangeries | 8,20" in text, "☑ Fait" in text) == (True, True)


@IN_MEMORY
def test_a_run_that_handed_nothing_over_names_no_result(empty_folder):
    empty_folder.script('if step == "work": write("a.md", "12 * 3 = 46")')

    done = empty_folder.recif("run", "Calcule", "--out", "out", "--yes", *ALONE)

    report = empty_folder.recif("report").out
    assert (done.code, "Result " in done.out, "Result in" in report) == (1, False, False)
    assert "Nothing was written to" in report


@pytest.mark.parametrize(("months", "widths"), [(0, [1]), (3, [4]), (12, [7, 7])])
def test_a_table_too_wide_for_a_page_is_cut_and_loses_no_cell(tmp_path, months, widths):
    amounts = [f"-142 {100 + month}" for month in range(months)]
    rows = ["Poste", *map(str, range(months))], ["-"] * (months + 1), ["Encaissements", *amounts]

    tables = Layout("\n".join(f"|{'|'.join(row)}|" for row in rows), tmp_path / "a.md", tmp_path).blocks

    cells = [[cell.words.replace("\xa0", " ") for cell in table.children[1].children] for table in tables]
    assert [(row[0], len(row)) for row in cells] == [("Encaissements", width) for width in widths]
    assert [cell for row in cells for cell in row[1:]] == amounts
