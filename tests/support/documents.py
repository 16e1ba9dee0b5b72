"""Makes documents, and the sources of a French market study."""

import json
import zipfile
from io import BytesIO

SURVEY = [
    ["Baromètre du vélo en ville", "Cette enquête porte sur 1 200 habitants de l'agglomération lyonnaise."],
    [
        "Le marché de la location pèse 4,2 M€ en 2025, en hausse de 12,5 % sur un an.",
        "La demande des entreprises progresse plus vite que celle des particuliers, et elle est "
        "particulièrement sensible à la qualité de l'entretien.",
    ],
    ["Le vol reste le premier frein à l'achat pour 38 % des personnes interrogées."],
]
INTERVIEW = "Nous refusons des clients chaque semaine, faute de vélos disponibles"


def saved(document):
    document.save(data := BytesIO())
    return data.getvalue()


def pdf(pages):
    """Each page is a list of paragraphs, and of tables as lists of rows."""
    import typst

    source = """
        #set text(lang: "fr")
        #set par(justify: true)
        #set page(width: 11cm, height: 14cm, numbering: "1")
        #json(bytes(sys.inputs.pages)).map(page => [#for part in page {
            if type(part) == str { par(part) } else { table(columns: part.first().len(), ..part.flatten()) }
        }]).join(pagebreak())
    """
    return typst.compile(source.encode(), sys_inputs={"pages": json.dumps(pages)}, ignore_system_fonts=True)


def scan(after=None):
    """A page with no text, alone or after those of a PDF."""
    import pypdfium2

    document = pypdfium2.PdfDocument(after) if after else pypdfium2.PdfDocument.new()
    document.new_page(595, 842)
    return saved(document)


def docx(*parts):
    from docx import Document

    document = Document()
    for part in parts:
        if isinstance(part, str):
            document.add_paragraph(part)
            continue
        table = document.add_table(0, len(part[0]))
        for row in part:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    return saved(document)


def xlsx(**sheets):
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def pptx(*slides):
    from pptx import Presentation

    deck = Presentation()
    for title, text in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text
    return saved(deck)


def bomb():
    with zipfile.ZipFile(data := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(201 * 10**6))
    return data.getvalue()


def market_sources():
    return {
        "baromètre vélo.pdf": pdf(SURVEY),
        "entretiens.docx": docx("Entretien avec la gérante de Cyclo Rhône", f"« {INTERVIEW}. »"),
        "ventes.xlsx": xlsx(
            Ventes=[["Offre", "Abonnés", "Prix mensuel"], ["Ville", 860, 39], ["Cargo", 140, 139]],
            Coûts=[["Poste", "Par mois"], ["Entretien", 18.5], ["Assurance", 21.5]],
        ),
        "concurrents.pptx": pptx(("Concurrents", "Trois acteurs"), ("VéloCité", "Flotte de 2 400 vélos")),
    }


def put(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
