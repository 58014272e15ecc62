"""Exhibits as HTML. Everything passes through the autoescaped macros of parts.j2, so users' text stays text."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from clusterlab.core.style import STYLE, colour, readable
from clusterlab.core.wording import percent
from clusterlab.render.blocks import MOST_CARDS, Card

TEMPLATES = Path(str(files("clusterlab_templates")))
FONTS = "system-ui,'Segoe UI',Roboto,Helvetica,Arial,sans-serif"
RASTER_DPI = 170
MOST_VECTOR_POINTS = 60  # a line with more markers than this is lighter as pixels
PAGE = Markup(
    '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy" '
    """content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">"""
    '<title>{}</title><style>{}:root {{ --accent: {}; --band: {}; }}</style><nav aria-label="Reports"><ol>{}</ol></nav>'
    "<main>{}</main></html>\n"
)

_folders = [TEMPLATES / "html"]


def render(exhibits: Sequence[Any]) -> str:
    """A fragment that can stand alone, with its stylesheet; or nothing, if the exhibits are all empty."""
    shown = [exhibit for exhibit in exhibits if exhibit.heading or exhibit.paragraphs or exhibit.blocks]
    return str(stylesheet() + frame(Markup().join(map(_exhibit, shown)))) if shown else ""


def page(title: str, exhibits: Sequence[Any], accent: str, links: Mapping[str, str]) -> str:
    """A page in the report's style. `links` has an address for each text."""
    items = Markup().join(Markup('<li><a href="{}">{}</a></li>').format(to, text) for text, to in links.items())
    sheet = Markup(_find("page.css").read_text("utf-8"))
    return PAGE.format(title, sheet, readable(accent), accent, items, Markup(render(exhibits)))


def frame(content: Markup) -> Markup:
    return Markup(macros(_find("parts.j2")).frame(content))


def stylesheet() -> Markup:
    return Markup("<style>{}</style>").format(Markup(_find("parts.css").read_text("utf-8")))


def prefer(folder: Path) -> None:
    """From now on, take parts.j2 and parts.css from `folder` if it has them."""
    _folders.insert(0, folder)


@cache
def macros(path: Path) -> Any:
    environment = Environment(
        loader=FileSystemLoader(path.parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "colour": colour, "numeric": pd.api.types.is_numeric_dtype}
    return environment.get_template(path.name).module


def picture(draw: Callable[[], Any]) -> str:
    """A figure as an SVG data: URI. Its text stays text, so that the browser's fonts cover every script."""
    import matplotlib.pyplot as plt

    plt.close(plt.figure())  # Jupyter sets its backend up at the first figure, which the contexts below would undo
    before, buffer = set(plt.get_fignums()), io.StringIO()
    try:
        with plt.ioff(), plt.style.context(["default", dict(STYLE.rc)]), warnings.catch_warnings():
            plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "clusterlab"})
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = draw().figure
            for ax in figure.axes:
                dots = [line for line in ax.lines if line.get_linestyle() == "None"]
                for line in dots if sum(len(line.get_xdata()) for line in dots) > MOST_VECTOR_POINTS else []:
                    line.set_rasterized(True)
            figure.savefig(
                buffer, format="svg", dpi=RASTER_DPI, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
    finally:
        for number in set(plt.get_fignums()) - before:
            plt.close(number)
    fonts = f"'{STYLE.font}',{FONTS}" if STYLE.font else FONTS
    svg = buffer.getvalue().replace("</svg>", f"<style>text,tspan{{font-family:{fonts}!important}}</style></svg>")
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _find(name: str) -> Path:
    return next(folder / name for folder in _folders if (folder / name).is_file())


def _exhibit(exhibit: Any) -> Markup:
    parts = macros(_find("parts.j2"))

    def part(block: Any) -> Markup:
        if hasattr(block, "draw"):
            return parts.figure(picture(block.draw), exhibit.heading, exhibit.caption)
        macro = getattr(parts, type(block).__name__.lower())
        # A user's copy of parts.j2 may be older than some of the fields.
        return macro(
            **{name: own for name, own in vars(block).items() if name in macro.arguments or macro.catch_kwargs}
        )

    caption = "" if exhibit.draw else exhibit.caption  # a figure has it beneath itself
    crowded = len(exhibit.blocks) > MOST_CARDS and all(isinstance(block, Card) for block in exhibit.blocks)
    blocks = [parts.roster(exhibit.blocks)] if crowded and hasattr(parts, "roster") else map(part, exhibit.blocks)
    return parts.exhibit(exhibit.heading, exhibit.paragraphs, blocks, caption, exhibit.fold and bool(exhibit.heading))
