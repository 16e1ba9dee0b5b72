"""Writes a DOCX file on Word's own styles, so that its outline works and it can be restyled."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from docx import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.exceptions import UnrecognizedImageError
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.shared import Cm, Emu, Pt, RGBColor

from recif.documents.writers.layout import Layout, Node

_WIDTH, _MARGIN, _INDENT = Cm(16.2), Cm(2.4), Cm(0.65)
_ACCENT, _LINK = RGBColor(0x17, 0x45, 0x5C), RGBColor(0x0B, 0x5C, 0xAD)
_EFFECTS = {"strong": "bold", "em": "italic", "s": "strike"}


def _add(parent: Any, tag: str, **attributes: object) -> Any:
    """Adds an element that python-docx has no method for."""
    parent.append(
        element := OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})
    )
    return element


class _Writer:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.document: Any = Document()
        self._set_styles()
        self._set_page()

    def _set_styles(self) -> None:
        styles, about = self.document.styles, self.document.core_properties
        about.title, about.author, about.comments = self.layout.title[:255], "", ""
        about.created = about.modified = datetime.now(UTC)
        for setting in self.document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
            setting.set(qn("w:val"), "15")
        for language in styles.element.xpath("//w:lang") if self.layout.language else ():
            language.set(qn("w:val"), {"fr": "fr-FR", "en": "en-GB"}[self.layout.language])
        styles["Normal"].font.name, styles["Normal"].paragraph_format.space_after = "Calibri", Pt(8)
        for name in ("Title", *(f"Heading {level}" for level in range(1, 7))):
            styles[name].font.color.rgb, styles[name].paragraph_format.space_after = _ACCENT, Pt(6)
        styles["Quote"].paragraph_format.left_indent = _INDENT
        link = styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER)
        link.font.color.rgb, link.font.underline = _LINK, True

    def _cell_style(self, size: int) -> str:
        styles, name = self.document.styles, "Table Text" if size == 10 else f"Table Text {size}"
        if name not in styles:
            cell = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            cell.base_style, cell.font.size = styles["Normal"], Pt(size)
            cell.paragraph_format.space_before = cell.paragraph_format.space_after = Pt(3)
        return str(styles[name].style_id)

    def _set_page(self) -> None:
        page = self.document.sections[0]
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        _add(footer._p, "fldSimple", instr="PAGE").append(footer.add_run("1")._r)

    def _picture(self, paragraph: Any, node: Node) -> None:
        run = paragraph.add_run()
        with suppress(UnrecognizedImageError):
            picture = run.add_picture(str(self.layout.top / node.target))
            shrink = min(1, _WIDTH / picture.width, Cm(22) / picture.height)
            picture.width, picture.height = int(picture.width * shrink), int(picture.height * shrink)
            picture._inline.docPr.set("descr", node.text)
            return
        run.text = node.text

    def _link(self, paragraph: Any, node: Node, effects: Sequence[str]) -> None:
        before = len(paragraph.runs)
        self._inline(paragraph, node.children, effects)
        runs, link = paragraph.runs[before:], _add(paragraph._p, "hyperlink")
        link.set(
            qn("r:id"), paragraph.part.relate_to(node.target, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        )
        for run in runs:
            run.style = "Hyperlink"
            link.append(run._r)

    def _inline(self, paragraph: Any, nodes: Sequence[Node], effects: Sequence[str] = ()) -> None:
        for node in nodes:
            if node.kind == "link":
                self._link(paragraph, node, effects)
            elif node.kind == "picture":
                self._picture(paragraph, node)
            elif node.kind == "call":
                paragraph.add_run(str(node.number)).font.superscript = True
            elif node.kind == "break":
                paragraph.add_run().add_break()
            elif node.children:
                self._inline(paragraph, node.children, [*effects, node.kind])
            elif node.text:
                font = paragraph.add_run(node.text).font
                for effect in effects & _EFFECTS.keys():
                    setattr(font, _EFFECTS[effect], True)
                if node.kind in ("code", "listing"):
                    font.name, font.size = "Consolas", Pt(9.5)

    def _table(self, node: Node) -> None:
        table = self.document.add_table(0, len(node.widths), "Table Grid")
        table.autofit, style = False, self._cell_style(node.number or 10)
        for column, width in zip(table.columns, node.widths, strict=True):
            column.width = Emu(_WIDTH * width // sum(node.widths))
        for place, cells in enumerate(node.children):
            row = table.add_row()
            _add(row._tr.get_or_add_trPr(), "cantSplit" if place else "tblHeader")
            for cell, content in zip(row.cells, cells.children, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style, paragraph.alignment = (
                    style,
                    getattr(WD_ALIGN_PARAGRAPH, content.align.upper()),
                )
                self._inline(paragraph, content.children, () if place else ["strong"])
                if not place:
                    _add(cell._tc.get_or_add_tcPr(), "shd", val="clear", fill="E6EEF2")
                    paragraph.paragraph_format.keep_with_next = True
        self.document.add_paragraph(style="No Spacing")

    def _numbering(self, style: str, start: int) -> int:
        """Starts a list's own count. Without it, each list would go on from the one before."""
        numbering = self.document.part.numbering_part.element
        usual = numbering.num_having_numId(self.document.styles[style].element.pPr.numPr.numId.val)
        own = numbering.add_num(usual.abstractNumId.val)
        own.add_lvlOverride(0).add_startOverride(start)
        return int(own.numId)

    def _list(self, node: Node, depth: int) -> None:
        level = f" {min(depth + 1, 3)}" if depth else ""
        style = f"List {'Bullet' if node.number is None else 'Number'}{level}"
        count = None if node.number is None else self._numbering(style, node.number)
        for item in node.children:
            opens = bool(item.children) and item.children[0].kind == "paragraph"
            paragraph = self.document.add_paragraph(style=style)
            self._inline(paragraph, item.children[0].children if opens else [])
            if count:
                numbers = paragraph._p.get_or_add_pPr().get_or_add_numPr()
                numbers.get_or_add_ilvl().val, numbers.get_or_add_numId().val = 0, count
            self.blocks(item.children[opens:], f"List Continue{level}", depth + 1)

    def blocks(self, nodes: Sequence[Node], style: str = "Normal", depth: int = 0) -> None:
        for node in nodes:
            if node.kind == "table":
                self._table(node)
            elif node.kind == "list":
                self._list(node, depth)
            elif node.kind == "quote":
                self.blocks(node.children, "Quote", depth)
            elif node.kind == "hr":
                border = _add(self.document.add_paragraph()._p.get_or_add_pPr(), "pBdr")
                _add(border, "bottom", val="single", sz=4, color="BBBBBB")
            else:
                own = {"title": "Title", "heading": f"Heading {node.number}"}.get(node.kind, style)
                self._inline(self.document.add_paragraph(style=own), [node])


def write(layout: Layout, file: Path) -> None:
    writer = _Writer(layout)
    notes = [Node("hr"), Node("list", layout.footnotes, number=1)] if layout.footnotes else []
    writer.blocks([*layout.blocks, *notes])
    writer.document.save(str(file))
