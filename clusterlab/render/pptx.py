"""Exhibits as a PowerPoint deck, with native tables and charts."""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from zipfile import ZipFile

from pptx.enum.shapes import MSO_SHAPE

from clusterlab.core.files import PathLike, replacing
from clusterlab.core.wording import percent
from clusterlab.render import blocks, slide_charts
from clusterlab.render.exhibit import Exhibit
from clusterlab.render.master import BODIES, Master
from clusterlab.render.slide_charts import columns, numbered
from clusterlab.render.slides import Line, Panel, Slides, plain, xml

# As the archive's comment, which no editor saves again: so a deck that has been edited is no longer ours to replace.
SIGNATURE = b"Made by clusterlab"
SMALL = 0.85
LONGEST = 450  # characters
MOST_ACROSS = 4
MOST_DESCRIBED = 8  # segments in one table; more would spread it over many slides


def write(exhibits: Sequence[Exhibit], path: PathLike, master: Master) -> None:
    """A slide for each exhibit and for each card, and more where they do not fit. Captions become speaker's notes.

    An exhibit whose only block is a `Chart` is drawn as bars. Among other blocks, a `Chart` is a table.
    """
    slides = Slides(master)
    for exhibit in exhibits:
        match exhibit.blocks:
            case [blocks.Masthead() as masthead]:
                _cover(slides, masthead)
            case [blocks.Chart() as chart]:
                slide_charts.bars(slides, exhibit, chart)
            case [blocks.Gains() as gains]:
                slide_charts.gains(slides, exhibit, gains)
            case parts if exhibit.heading:
                panels = [_text(*exhibit.paragraphs), *(panel for part in parts for panel in _panels(part))]
                slides.pour(exhibit.heading, [[panels]], exhibit.caption, 18)
        for card in exhibit.blocks:
            if isinstance(card, blocks.Card):
                _card(slides, card, exhibit.caption)
    for slide in master.file.slides:
        for unused in [own for own in slide.placeholders if not own.text_frame.text]:
            unused.element.getparent().remove(unused.element)
    with replacing(path) as draft:
        master.file.save(str(draft))
        with ZipFile(draft, "a") as archive:
            archive.comment = SIGNATURE


def _pieces(text: str) -> list[str]:
    """Paragraphs that any column can hold: a long one ends after an item of a list, a sentence, or a word."""
    pattern = "|".join(f".{{1,{LONGEST}}}{end}" for end in ("$", "· ", "[.!?] ", " ", ""))
    return [own for part in text.split("\n\n") for own in re.findall(pattern, plain(part))]


def _text(*paragraphs: str, **look: Any) -> Panel:
    return Panel([[[Line(piece, **look)]] for own in paragraphs for piece in _pieces(own)])


def _cell(text: object, scale: float = 1, **look: Any) -> list[Line]:
    return [Line(str(text), scale, **look)] if plain(text) else []


def _panels(block: blocks.Block) -> Iterator[Panel]:
    match block:
        case blocks.Bullets(items):
            yield Panel([[[Line(own, bullet=not place)]] for item in items for place, own in enumerate(_pieces(item))])
        case blocks.Checks(findings):
            yield _text(*(f"{own.title}. {own.message}" for own in findings), scale=SMALL, bold=True)
        case blocks.Facts(pairs):
            rows = []
            for name, fact in pairs.items():
                items = [part for own in re.split(r"(?<=\)); ", fact) for part in _pieces(own)]
                lines = [Line(item, bullet=len(items) > 1 and len(fact) <= LONGEST) for item in items]
                kept = len(lines) if len(fact) <= LONGEST else 1  # a row cannot run on to another slide
                rows += [[_cell(name, bold=True, accent=True) + lines[:kept]], *([[own]] for own in lines[kept:])]
            yield Panel(rows, [1])
        case blocks.Table(frame, cell):
            for start in range(1, frame.shape[1], MOST_ACROSS):
                part = frame.iloc[:, [0, *range(frame.shape[1])[start : start + MOST_ACROSS]]]
                rows = [[_cell(cell(value)) for value in row] for row in part.itertuples(index=False)]
                heads, across = [_cell(head, bold=True) for head in part], part.shape[1] - 1
                yield Panel([heads, *rows], [0.3, *[0.7 / across] * across], head=True)
        case blocks.Chart(bars, _, _, lead):
            shown = columns(block)
            rows = [[_cell(head, SMALL, bold=True, right=head != "Segment") for head in ["Segment", *shown]]]
            if lead:
                rows[0][2] += _cell(f"{lead.everyone} overall; 95% interval", SMALL, right=True)
            for place, bar in enumerate(bars):
                remarks = [bar.sentence, f"Such as {', '.join(bar.members)}." if bar.members else ""]
                first = _cell(numbered(bar.segment, bar.name), bold=True, segment=bar.segment)
                first += _cell(" ".join(remarks), SMALL) if len(bars) <= MOST_DESCRIBED else []
                figures = [own[place][1:] for own in shown.values()]
                cells = [_cell(big, bold=True, right=True) + _cell(small, SMALL, right=True) for big, small in figures]
                rows.append([first, *cells])
            widths = [0.22 if lead and head == lead.title else 0.14 for head in shown]
            yield Panel(rows, [1 - sum(widths), *widths], head=True)


def _cover(slides: Slides, masthead: blocks.Masthead) -> None:
    master, slide = slides.master, slides.add(masthead.title, cover=True)
    slides.fill(slide, BODIES, " · ".join(masthead.byline), master.room(master.cover)[1], 18)
    about = master.file.core_properties
    about.title, about.last_modified_by = plain(masthead.title)[:255], ""
    about.created = about.modified = datetime.now(UTC)
    if master.ours:
        band = slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, *master.lengths(0, 0, 60, 540))
        band.element.remove(band.element.xpath("p:style")[0])  # its outline and shadow
        band.element.spPr.append(xml("solidFill", '<a:schemeClr val="accent6"/>'))
    if master.ours and masthead.logo:  # a user's master has its own
        with suppress(OSError, ValueError):  # python-pptx cannot place an SVG
            picture = io.BytesIO(base64.b64decode(masthead.logo.partition(",")[2]))
            logo = slide.shapes.add_picture(picture, *master.lengths(117, 60))
            scale = min(240 / logo.width, 60 / logo.height)
            logo.width, logo.height = master.lengths(logo.width * scale, logo.height * scale)


def _card(slides: Slides, card: blocks.Card, caption: str) -> None:
    tiles = []
    for own in card.outcomes:
        detail = f"{own.detail}; {own.everyone} overall"
        tiles.append([_cell(own.figure, 1.8, bold=True, accent=True), _cell(own.title, bold=True) + _cell(detail)])
        if own.stake is not None and own is card.outcomes[0]:
            tiles.append(
                [_cell(percent(own.stake), 1.8, bold=True, accent=True), _cell(f"of {own.stake_of}", bold=True)]
            )
    wide = 0.2 if all(len(own.figure) < 5 for own in card.outcomes) else 0.36
    who = [
        _text(card.size, bold=True, segment=card.segment),
        _text(card.sentence, card.story, scale=1.15),
        Panel(tiles, [wide, 1 - wide]),
        _text(card.action and f"Action: {card.action}", scale=1.15, bold=True, accent=True),
    ]
    rows = [[[], *(_cell(head, SMALL, bold=True, right=True) for head in ("Most of them", "Everyone"))]]
    for span in card.ranges:
        own_range = _cell(span.own, bold=span.stands_out, right=True)
        rows.append([_cell(span.label), own_range, _cell(span.everyone, right=True)])
    ranges = Panel(rows, [0.42, 0.29, 0.29], head=True)
    members = {kind: " · ".join(names) for kind, names in card.members.items()}  # a name may have a comma
    [known] = _panels(blocks.Facts({**members, **card.facts}))
    ways, notes = [[[*who, ranges], [known]], [who, [ranges, known]]], "\n".join([*card.questions, caption])
    slides.pour(numbered(card.segment, card.name), ways, notes, 14 if card.outcomes else 16)
