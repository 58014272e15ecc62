"""Text and tables set on slides. PowerPoint fits nothing until it is edited, so lettering is measured here."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any
from unicodedata import east_asian_width
from xml.sax.saxutils import escape

from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls

from clusterlab.core.style import colour
from clusterlab.render.master import BODIES, FOOTERS, POINT, TITLES, Box, Master, holders

SMALLEST = 12  # points, of body text; what does not fit at this size goes on another slide
LEADING, PADDING, GAP, INDENT = 1.2, 4, 12, 1.1
WIDER = 1.15  # a master's font may be as wide as Verdana, where ours is like Arial
WIDTHS = {0.24: "ijl", 0.29: "ftI.,:;/", 0.34: "r()-“”·", 0.51: "cksvxyz", 0.86: "mwM", 1.02: "W%@…—"}
EMS = {letter: width for width, letters in WIDTHS.items() for letter in letters}
PLAIN_TABLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"  # PowerPoint's "No Style, No Grid"


@dataclass(frozen=True)
class Line:
    """A paragraph. `scale` is against the slide's body text."""

    text: str
    scale: float = 1
    bold: bool = False
    accent: bool = False
    bullet: bool = False
    segment: int | None = None  # whose colour its bullet takes
    right: bool = False


@dataclass(frozen=True)
class Panel:
    """Rows of cells of lines: a table if it has `widths`, which are shares, and otherwise running text."""

    rows: Sequence[Sequence[Sequence[Line]]]
    widths: Sequence[float] = ()
    head: bool = False  # its first row heads the columns, on every slide that it reaches


def plain(text: object) -> str:
    """On one line, and without the characters that XML cannot hold."""
    return " ".join(re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", str(text)).split())


def xml(tag: str, inside: str = "", attributes: str = "") -> Any:
    return parse_xml(f"<a:{tag} {nsdecls('a')} {attributes}>{inside}</a:{tag}>")


class Slides:
    def __init__(self, master: Master) -> None:
        self.master, self.area = master, master.room(master.content)[1]
        # A dark master may set its light lettering here alone, and not in its theme.
        self.ink = [*_inherited(master.content, BODIES, "a:solidFill/*"), xml("schemeClr", "", 'val="tx1"')][0]

    def add(self, title: str, notes: str = "", *, cover: bool = False) -> Any:
        layout = self.master.cover if cover else self.master.content
        slide, box = self.master.file.slides.add_slide(layout), self.master.room(layout)[0]
        own = [int(size) / 100 * POINT / self.master.unit for size in _inherited(layout, TITLES, "@sz")]
        size = 40.0 if cover and self.master.ours else min([*own[:1], 40 if cover else 26])
        spelt = str.upper if "all" in _inherited(layout, TITLES, "@cap")[:1] else str
        while size > 14 and self.height([Line(spelt(title), bold=True)], box.width - 15, size) > box.height:
            size -= 1
        self.fill(slide, TITLES, title, box, size)
        for footer in [] if cover else holders(layout, FOOTERS[:2]):  # a new slide does not get them by itself
            if "footer" not in footer.text_frame.text.lower():  # which would only be a prompt
                slide.shapes.element.append(copy := deepcopy(footer.element))
                copy.xpath(".//p:cNvPr")[0].set("id", str(100 + len(slide.shapes)))
        if notes and (frame := slide.notes_slide.notes_text_frame):
            frame.text = "\n".join(map(plain, notes.splitlines()))
        return slide

    def fill(self, slide: Any, kinds: tuple[Any, ...], text: str, box: Box, size: float) -> None:
        """A title or a byline, as the layout styles it."""
        shape = next(iter(holders(slide, kinds)), None) or slide.shapes.add_textbox(*self.master.lengths(*box))
        frame, layout = shape.text_frame, slide.slide_layout
        frame.text = self.clipped(text, box.width - 15, size, max(box.height // (LEADING * size), 1)) or " "
        frame.word_wrap, frame.paragraphs[0].runs[0].font.size = True, self.master.lengths(size)[0]
        if not shape.is_placeholder or not layout.slide_master.element.xpath("p:txStyles"):  # it inherits no colour
            shape.element.xpath(".//a:rPr")[0].extend(map(deepcopy, _inherited(layout, kinds, "a:solidFill")[:1]))

    def pour(self, title: str, ways: Sequence[Sequence[Sequence[Panel]]], notes: str, largest: int) -> None:
        """Each of the `ways` is the same panels in columns. Take the shortest, in the largest letters that fit."""
        width = (self.area.width + 3 * GAP) / len(ways[0]) - 3 * GAP
        ways = [[_joined(panels) for panels in way] for way in ways]

        def height(columns: Sequence[Sequence[Panel]], size: int) -> float:
            filled = [[sum(self._heights(own, width, size)) + GAP for own in panels] for panels in columns]
            return max(map(sum, filled)) - GAP

        columns = min(ways, key=lambda way: height(way, SMALLEST))
        size = next((own for own in range(largest, SMALLEST, -1) if height(columns, own) <= self.area.height), SMALLEST)
        paged = [self._pages([self._trimmed(own, width) for own in panels], width, size) for panels in columns]
        for page in range(max(map(len, paged))):
            slide = self.add(title + " (continued)" * bool(page), notes)
            for place, pages in enumerate(paged):
                left, top = self.area.left + place * (width + 3 * GAP), self.area.top
                for panel in pages[page] if page < len(pages) else []:
                    box = Box(left, top, width, sum(self._heights(panel, width, size)))
                    self.put(slide, panel, box, size)
                    top += box.height + GAP

    def put(self, slide: Any, panel: Panel, box: Box, size: float) -> None:
        lengths = self.master.lengths
        if not panel.widths:
            spare = [own for own in holders(slide, BODIES) if not own.text_frame.text]
            shape = spare[0] if spare else slide.shapes.add_textbox(*lengths(*box))
            shape.left, shape.top, shape.width, shape.height = lengths(*box)
            frame = shape.text_frame
            frame.word_wrap, frame.auto_size, frame.vertical_anchor = True, MSO_AUTO_SIZE.NONE, MSO_ANCHOR.TOP
            frame.margin_top = frame.margin_bottom = 0
            frame.margin_left = frame.margin_right = lengths(7)[0]
            self._write(shape.element.txBody, [line for [cell] in panel.rows for line in cell], size, 2 * PADDING)
            return
        shape = slide.shapes.add_table(len(panel.rows), len(panel.widths), *lengths(*box))
        table, shape.element.xpath(".//a:tableStyleId")[0].text = shape.table, PLAIN_TABLE
        table.first_row, table.horz_banding = panel.head, False
        for column, share in zip(table.columns, panel.widths, strict=True):
            [column.width] = lengths(share * box.width)
        for row, height in zip(table.rows, self._heights(panel, box.width, size), strict=True):
            [row.height] = lengths(height)
        margins = 'marL="{0}" marR="{0}" marT="{1}" marB="{1}"'.format(*lengths(7, PADDING))
        margins += ' anchor="ctr"' * (not panel.head)
        rule = '<a:lnB w="6350"><a:solidFill><a:srgbClr val="B4BBC4"/></a:solidFill></a:lnB>'
        for cell, lines in zip(shape.element.xpath(".//a:tc"), (own for row in panel.rows for own in row), strict=True):
            self._write(cell.txBody, lines or [Line("")], size, 0)
            cell.replace(cell.get_or_add_tcPr(), xml("tcPr", rule, margins))

    def shade(self, segment: int) -> str:
        """The page's colours; but in the user's master, those of its theme."""
        if self.master.ours or segment < 0:
            return f'<a:srgbClr val="{colour(segment)[1:]}"/>'
        return f'<a:schemeClr val="accent{segment % 6 + 1}"/>'

    def height(self, lines: Sequence[Line], width: float, size: float) -> float:
        total = 0.0
        for line in lines:
            room = width / (size * line.scale) - INDENT * (line.bullet or line.segment is not None)
            room /= (1.08 if line.bold else 1) * (1 if self.master.ours else WIDER)
            count, used = 1, 0.0
            for length in map(_ems, plain(line.text).split()):
                count, used = (count + 1, length) if used and used + length > room else (count, used + length)
                count, used = count + int(used // room), used % room + 0.28  # a word may be longer than a line
            total += count * size * line.scale * LEADING
        return total

    def clipped(self, text: str, width: float, size: float, lines: float) -> str:
        """Without its middle, if it is too long: ends differ most."""
        short = text = plain(text)
        kept = min(len(text) // 2, 400)
        while kept > 1 and self.height([Line(short, bold=True)], width, size) > lines * size * LEADING + 0.01:
            kept -= 1
            short = f"{text[:kept]}…{text[-kept:]}"
        return short

    def _heights(self, panel: Panel, width: float, size: float) -> Iterator[float]:
        for row in panel.rows:
            cells = zip(row, panel.widths or [1], strict=True)
            yield max(self.height(lines, share * width - 14, size) for lines, share in cells) + 2 * PADDING

    def _trimmed(self, panel: Panel, width: float) -> Panel:
        """With no row too tall for a slide, even beneath the heads."""

        def trim(lines: Sequence[Line], share: float, most: float) -> Sequence[Line]:
            if self.height(lines, room := share * width - 14, SMALLEST) <= most:
                return lines
            each = max(most / len(lines) // (LEADING * SMALLEST * max(line.scale for line in lines)), 1)
            return [replace(own, text=self.clipped(own.text, room - 14, SMALLEST * own.scale, each)) for own in lines]

        limits = [0.25, *[0.65] * len(panel.rows)] if panel.head else [0.95] * len(panel.rows)
        rows = [
            [
                trim(lines, share, limit * self.area.height)
                for lines, share in zip(row, panel.widths or [1], strict=True)
            ]
            for row, limit in zip(panel.rows, limits, strict=False)
        ]
        return replace(panel, rows=rows)

    def _pages(self, panels: Sequence[Panel], width: float, size: float) -> list[list[Panel]]:
        pages: list[list[Panel]] = [[]]
        used = 0.0
        for panel in panels:
            heights = list(self._heights(panel, width, size))
            rows: list[Sequence[Sequence[Line]]] = []
            for row, height in list(zip(panel.rows, heights, strict=True))[panel.head :]:
                if used and used + height + heights[0] * (panel.head and not rows) > self.area.height:
                    pages.append([])
                    used, rows = 0, []
                if not rows:
                    rows += panel.rows[: panel.head]
                    used += heights[0] * panel.head
                    pages[-1].append(replace(panel, rows=rows))
                rows.append(row)
                used += height
            used += GAP
        return pages

    def _write(self, body: Any, lines: Sequence[Line], size: float, after: float) -> None:
        """Spacing and indents are all stated, so that a master's own cannot undo the measuring."""
        body.clear_content()
        for line in lines:
            points, indent, gap = self.master.lengths(size * line.scale, size * line.scale * INDENT, after)
            mark = '<a:buFont typeface="Arial"/><a:buChar char="•"/>' if line.bullet else "<a:buNone/>"
            if line.segment is not None:
                mark = f'<a:buClr>{self.shade(line.segment)}</a:buClr><a:buFont typeface="Arial"/><a:buChar char="●"/>'
            indent *= "buChar" in mark
            paragraph = xml(
                "p",
                f'<a:pPr marL="{indent}" indent="{-indent}" algn="{"r" if line.right else "l"}">'
                '<a:lnSpc><a:spcPct val="100000"/></a:lnSpc><a:spcBef><a:spcPts val="0"/></a:spcBef>'
                f'<a:spcAft><a:spcPts val="{gap // 127}"/></a:spcAft>{mark}</a:pPr>'
                f'<a:r><a:rPr sz="{max(round(points / 1270) * 10, 100)}" b="{line.bold:d}"><a:solidFill/></a:rPr>'
                f"<a:t>{escape(plain(line.text)) or ' '}</a:t></a:r>",
            )
            accent = line.accent and self.master.ours
            paragraph[1][0][0].append(xml("schemeClr", "", 'val="tx2"') if accent else deepcopy(self.ink))
            body.append(paragraph)


def _joined(panels: Sequence[Panel]) -> list[Panel]:
    """Without the empty ones, and with running text in as few boxes as can be, to be easy to edit."""
    joined = []
    for is_table, run in groupby((own for own in panels if own.rows[own.head :]), lambda own: bool(own.widths)):
        alike = list(run)
        joined += alike if is_table else [Panel([row for own in alike for row in own.rows])]
    return joined


def _inherited(layout: Any, kinds: tuple[Any, ...], path: str) -> list[Any]:
    """A property of a placeholder's lettering, wherever it is set: nearest first."""
    shapes = [*holders(layout, kinds)[:1], *holders(layout.slide_master, kinds)[:1]]
    style = "titleStyle" if kinds is TITLES else "bodyStyle"
    return [
        *(own for shape in shapes for own in shape.element.xpath(f".//a:lvl1pPr/a:defRPr/{path}")),
        *layout.slide_master.element.xpath(f"//p:{style}/a:lvl1pPr/a:defRPr/{path}"),
        *(own for shape in shapes[::-1] for own in shape.element.xpath(f".//a:rPr/{path}")),  # as LibreOffice has it
    ]


def _ems(word: str) -> float:
    """A little over its width in Arial."""
    return sum(EMS.get(own, 1 if east_asian_width(own) in "WF" else 0.75 if own.isupper() else 0.57) for own in word)
