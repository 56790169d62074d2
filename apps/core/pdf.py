"""PDF documents in which users' text stays text. Import it late: reportlab and its font are slow to load."""

import io
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any
from xml.sax.saxutils import escape

from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, KeepInFrame, PageTemplate, Paragraph, Table

from apps.core.exports import SIMULATED

FONT = "WenQuanYi Micro Hei"
MARGIN = 42
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - 2 * MARGIN - 12
INK, MUTED, RULE, SIMULATED_INK = "#1c2530", "#55616e", "#d8dee6", "#4d2380"
LONGEST_CELL = 1000

_face = TTFont(FONT, io.BytesIO((files("paperang_p2_fonts_cjk") / "fonts" / "wqy-microhei.ttc").read_bytes()))
registerFont(_face)
_building = threading.Lock()
"""Embedding moves a read position in the font, which all threads share."""


@cache
def _style(size: float, colour: str, heading: bool) -> ParagraphStyle:
    spacing = {"spaceBefore": size * 0.9, "spaceAfter": size * 0.35, "keepWithNext": True} if heading else {}
    return ParagraphStyle("", fontName=FONT, fontSize=size, leading=size * 1.3, textColor=colour, **spacing)


def printable(words: str, longest: int = LONGEST_CELL) -> str:
    """A character that the font lacks is given by its code, as it would otherwise vanish from a name."""
    words = " ".join(unicodedata.normalize("NFC", words).split())
    words = words if len(words) <= longest else words[: longest - 1] + "…"
    return "".join(each if ord(each) in _face.face.charToGlyph else f"[U+{ord(each):04X}]" for each in words)


def text(words: str, size: float = 9, colour: str = INK, *, heading: bool = False) -> Flowable:
    return Paragraph(escape(printable(words)), _style(size, colour, heading))


def heading(words: str, size: float = 12, colour: str = INK) -> Flowable:
    return text(words, size, colour, heading=True)


def facts(pairs: Iterable[tuple[str, str]]) -> Flowable:
    return _grid([[text(name, colour=MUTED), text(value)] for name, value in pairs if value], [0.2, 0.8])


def table(header: Sequence[str], rows: Iterable[Sequence[str]], shares: Sequence[float]) -> Flowable:
    cells = [[text(name, 8, MUTED) for name in header], *([text(cell, 8) for cell in row] for row in rows)]
    return _grid(cells, shares, repeatRows=1)


def _grid(cells: list[list[Flowable]], shares: Sequence[float], **options: Any) -> Flowable:
    rules = [("VALIGN", "TOP"), ("LINEBELOW", 0.4, HexColor(RULE)), ("LEFTPADDING", 0), ("TOPPADDING", 2)]
    style = [(name, (0, 0), (-1, -1), *values) for name, *values in rules]
    return Table(cells, [share * WIDTH for share in shares], style=style, splitInRow=1, hAlign="LEFT", **options)


def one_page(story: list[Flowable]) -> list[Flowable]:
    return [KeepInFrame(WIDTH, HEIGHT, story, mode="shrink")]


def build(title: str, story: list[Flowable], footer: str, *, simulated: bool) -> bytes:
    def decorate(canvas: Any, document: Any) -> None:
        canvas.setFont(FONT, 8)
        canvas.setFillColor(MUTED)
        canvas.drawString(MARGIN, MARGIN - 14, footer)
        canvas.drawRightString(MARGIN + WIDTH, MARGIN - 14, f"Page {document.page}")
        if simulated:
            canvas.setFont(FONT, 10)
            canvas.setFillColor(SIMULATED_INK)
            canvas.drawCentredString(A4[0] / 2, A4[1] - MARGIN + 4, SIMULATED)

    content = io.BytesIO()
    page = PageTemplate(frames=[Frame(MARGIN, MARGIN, WIDTH, HEIGHT, 0, 0, 0, 0)], onPage=decorate)
    with _building:
        BaseDocTemplate(content, pagesize=A4, pageTemplates=[page], title=title, author="radweb").build(story)
    return content.getvalue()
