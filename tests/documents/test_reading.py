"""Each format gets a text form that keeps its pages, sheets and tables, or is refused with the cause."""

from datetime import date

import pytest
from openpyxl import Workbook
from support import documents

from recif.documents.form import Unreadable, parts
from recif.documents.reading import text_of

TABLE = [["Offre", "Prix"], ["Vélo | cargo", "139,50"]]
AS_TEXT = "| Offre | Prix |\n| --- | --- |\n| Vélo \\| cargo | 139,50 |"


def encrypted_pdf():
    """Has an encryption dictionary that the empty password does not open."""
    keys = f"/Encrypt <</Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}>>> /Root"
    before, _, after = documents.scan().rpartition(b"/Root")
    return before + keys.encode() + after


def test_a_pdf_keeps_its_pages_and_the_columns_of_its_tables():
    rows = [["Ventes de l'année", "Premier semestre", "Second semestre"], ["Cargo", "120", "135"]]

    pages = parts(text_of("a.PDF", documents.pdf([["## Page 7"], [rows]])))

    assert list(pages) == ["1", "2"]
    assert "Cargo | 120 | 135" in pages["2"]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.docx", documents.docx("Tarifs", TABLE)),
        ("a.xlsx", documents.xlsx(Tarifs=[[], *TABLE])),
        ("a.csv", "Offre;Prix\r\nVélo | cargo;139,50\r\n".encode("cp1252")),
        ("a.csv", 'Offre,Prix\nVélo | cargo,"139,50"\n'.encode("utf-8-sig")),
        ("a.csv", "Offre\tPrix\nVélo | cargo\t139,50\n".encode("utf-16")),
        ("a.html", "<script>x</script><table><tr><th>Offre<th>Prix<tr><td>Vélo | cargo<td>139,50".encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_reads_the_same_in_every_format(name, data):
    assert AS_TEXT in text_of(name, data)


def test_a_sheet_shows_dates_units_and_a_formula_that_was_never_computed():
    book = Workbook()
    book.active.append([date(2025, 3, 1), 0.125, 39, "=C1*12"])
    book.active["B1"].number_format, book.active["C1"].number_format = "0.0%", "#,##0 [$€-40C]"

    assert "| 2025-03-01 | 12.5 % | 39 € | =C1*12 |" in text_of("a.xlsx", documents.saved(book))


def test_no_line_of_a_long_paragraph_is_past_what_an_agent_is_shown():
    text = text_of("a.docx", documents.docx(said := "Le marché croît vite. " * 300 + "mot " * 900))

    assert max(map(len, text.splitlines())) < 2000
    assert text.split() == said.split()


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", documents.scan, "it is a scan"),
        ("a.pdf", encrypted_pdf, "encrypted"),
        ("a.pdf", lambda: documents.pdf([["Texte"]])[:900], "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
        ("a.docx", lambda: documents.xlsx(A=[[1]]), "not a DOCX file"),
        ("a.xlsx", lambda: b"", "damaged"),
        ("a.pptx", documents.bomb, "past the limit of 200 MB"),
        ("a.csv", documents.docx, "not text"),
    ],
)
def test_a_file_with_no_text_to_give_is_refused_with_its_cause(name, make, cause):
    with pytest.raises(Unreadable, match=cause):
        text_of(name, make())
