"""A PowerPoint master, the user's or our own, without slides: its layouts, and the room that they leave."""

import io
import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple
from zipfile import ZipFile

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER as KIND
from pptx.opc.constants import RELATIONSHIP_TYPE as RELATION

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, as_path, explained
from clusterlab.core.style import STYLE, readable

POINT = 12_700  # in the file's units
TITLES, BODIES = (KIND.TITLE, KIND.CENTER_TITLE), (KIND.OBJECT, KIND.BODY, KIND.SUBTITLE)
FOOTERS = (KIND.SLIDE_NUMBER, KIND.FOOTER, KIND.DATE)


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Master:
    """Boxes and sizes of lettering are in `unit`s: points, on a slide of the usual size."""

    file: Any
    cover: Any
    content: Any
    unit: float
    ours: bool

    def box(self, shape: Any) -> Box:
        return Box(*(length / self.unit for length in (shape.left, shape.top, shape.width, shape.height)))

    def lengths(self, *lengths: float) -> list[int]:
        return [round(length * self.unit) for length in lengths]

    def room(self, layout: Any) -> tuple[Box, Box]:
        """For the title, and for what goes beneath it."""
        width, height = self.file.slide_width / self.unit, self.file.slide_height / self.unit
        titles, bodies = (holders(layout, kinds) or holders(layout.slide_master, kinds) for kinds in (TITLES, BODIES))
        title = next(map(self.box, titles), Box(0.05 * width, 24, 0.9 * width, 70))
        top = title.top + title.height + 8 if title.top < height / 2 or layout is self.cover else 30
        floors = [box.top - 4 for box in (title, *map(self.box, holders(layout, FOOTERS))) if box.top > top]
        free = Box(title.left, top, max(title.width, width - 2 * title.left), min([height - 30, *floors]) - top)
        body = next(map(self.box, bodies), free)
        return title, body if layout is self.cover or body.width * body.height > 0.3 * width * height else free


def holders(slide: Any, kinds: tuple[Any, ...]) -> list[Any]:
    """A slide's or a layout's placeholders of some kinds, largest first."""
    found = [own for own in slide.placeholders if own.placeholder_format.type in kinds and own.width and own.height]
    return sorted(found, key=lambda own: -own.width * own.height)


def load(template: PathLike | None, accent: str = "#000000") -> Master:
    """Layouts are known by their placeholders, since their names and order vary. `accent` colours only our own."""
    file = _ours(accent) if template is None else _theirs(template)
    # Of several masters, the one for content is likeliest to be that of the slide after the cover.
    usual = [slide.slide_layout.slide_master for slide in file.slides][1:2]
    layouts = [layout for master in file.slide_masters for layout in master.slide_layouts]
    if not layouts:
        raise ClusterlabError(f"{template} has no slide layouts. Choose another master.")
    _empty(file, layouts)
    # LibreOffice writes no text styles, and may give every master one master's layouts. The blank ones are sound.
    sound = [
        own for own in layouts if own.slide_master.element.xpath("p:txStyles") or not holders(own, TITLES + BODIES)
    ]
    layouts = sound or layouts

    def is_cover(layout: Any) -> bool:
        return layout.element.get("type") == "title" or bool(holders(layout, (KIND.CENTER_TITLE,)))

    def suits(layout: Any) -> tuple[Any, ...]:
        """A title at the top, over one large body; failing that, alone."""
        titles, bodies = holders(layout, TITLES), holders(layout, BODIES[:2])
        high = bool(titles) and titles[0].top < file.slide_height / 4
        others = len(holders(layout, tuple(set(KIND) - {*TITLES, *FOOTERS})))
        upright = layout.element.xpath("//a:bodyPr[@vert != 'horz']")
        large = bool(bodies) and bodies[0].height > file.slide_height / 2 and not upright
        return not is_cover(layout), high, large and others == 1, -others, not titles, layout.slide_master in usual

    def opens(layout: Any) -> tuple[Any, ...]:
        subtitled = bool(holders(layout, BODIES[2:]))
        return subtitled, layout.slide_master == file.slide_master, suits(layout)[1:]

    content, cover = max(layouts, key=suits), next(filter(is_cover, layouts), max(layouts, key=opens))
    return Master(file, cover, content, min(file.slide_width / 720, file.slide_height / 540), template is None)


def _theirs(template: PathLike) -> Any:
    with explained("read the slide master", template):
        given, copy = io.BytesIO(as_path(template).read_bytes()), io.BytesIO()
    try:
        with ZipFile(given) as source, ZipFile(copy, "w") as target:
            for name in source.namelist():  # python-pptx refuses a .potx, which differs only in this
                part = source.read(name)
                kind = rb"presentationml\.(template|slideshow)\.main", b"presentationml.presentation.main"
                target.writestr(name, re.sub(*kind, part) if name == "[Content_Types].xml" else part)
        file: Any = Presentation(copy)
        if "macro" in file.part.content_type or not file.slide_width:
            raise ValueError
    except Exception:  # zipfile, lxml and python-pptx each have errors of their own
        raise ClusterlabError(
            f"{template} is damaged, has a password or macros, or is not a PowerPoint file. Save it as .pptx or .potx."
        ) from None
    return file


def _empty(file: Any, layouts: list[Any]) -> None:
    """Drop the slides, and all that lists, links to, pictures or describes them."""
    for owner in (file, *file.slide_masters, *layouts):
        gone = owner.element.xpath("p:custShowLst | p:extLst/*[*[local-name() = 'sectionLst']]")
        for key, relation in list(owner.part.rels.items()):
            if relation.reltype in (RELATION.SLIDE, RELATION.VIEW_PROPS):
                gone += owner.element.xpath(f"//*[@r:id = '{owner.part.rels.pop(key).rId}']")
        for element in gone:
            element.getparent().remove(element)
    for relation in list(file.part.package.iter_rels()):
        if relation.reltype.endswith(("/thumbnail", "/core-properties", "/extended-properties")):
            file.part.package.drop_rel(relation.rId)


def _ours(accent: str) -> Any:
    """python-pptx's plain master, made wide, with headings that are sentences and so are small and set left."""
    file = _theirs(str(files("pptx") / "templates" / "default.pptx"))
    file.slide_width, master = 960 * POINT, file.slide_master
    file.element.sldSz.attrib.pop("type")  # which says 4:3
    cover, _, *others = master.slide_layouts
    for layout in others:
        if holders(layout, BODIES):
            master.slide_layouts.remove(layout)
    places = [(44, 22, 872, 68), (44, 100, 872, 404), (44, 510, 200, 20), (280, 510, 400, 20), (816, 510, 100, 20)]
    places += [(110, 170, 780, 120), (110, 290, 780, 70)]
    for shape, place in zip([*master.placeholders, *cover.placeholders], places, strict=False):
        shape.left, shape.top, shape.width, shape.height = (length * POINT for length in place)
    heading = master.element.xpath("//p:titleStyle/a:lvl1pPr")[0]
    for level in [heading, *cover.element.xpath("//a:lvl1pPr")]:
        level.set("algn", "l")
    for tint in cover.element.xpath("//a:tint"):  # of the byline
        tint.getparent().remove(tint)
    heading[-1].attrib.update({"sz": "2400", "b": "1"})
    heading[-1][0][0].set("val", "tx2")
    theme = master.part.part_related_by(RELATION.THEME)
    dark = readable(accent)[1:]
    changes = {"Calibri": STYLE.font or "Arial", "1F497D": dark, "4F81BD": dark, "F79646": accent[1:]}
    theme.blob = re.sub("|".join(changes), lambda found: changes[found[0]], theme.blob.decode()).encode()
    return file
