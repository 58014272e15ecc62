"""An executed notebook as one self-contained page."""

import base64
import mimetypes
from pathlib import Path
from typing import Any

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.stored import explained
from clusterlab.display.html import stylesheet
from clusterlab.report.notebooks import Notebook

LOGO_TYPES = ("image/png", "image/jpeg", "image/svg+xml")
LOGO_BYTES = 1_000_000


def converter(folder: Path) -> Any:
    """nbconvert, with the template in `folder` compiled."""
    from nbconvert.exporters.html import HTMLExporter

    exporter = HTMLExporter(template_name=folder.name, extra_template_basedirs=[str(folder.resolve().parent)])
    exporter.template  # noqa: B018
    return exporter


def render(notebook: Notebook, exporter: Any, *, title: str, accent: str) -> str:
    page, _ = exporter.from_notebook_node(notebook, {"title": title, "accent": accent})
    # Every output carries the stylesheet so that it can stand alone in a notebook; a page needs one copy.
    before, style, after = page.partition(str(stylesheet()))
    return before + style + after.replace(str(stylesheet()), "")


def embedded(logo: str) -> str:
    """A picture as a data: URI, so that neither the page nor study.yaml depends on a local file."""
    if logo.startswith(tuple(f"data:{kind};base64," for kind in LOGO_TYPES)):
        return logo
    kind = mimetypes.guess_type(logo)[0]
    with explained("read the logo", logo):
        if kind not in LOGO_TYPES or Path(logo).stat().st_size > LOGO_BYTES:
            raise ClusterlabError(f"The logo must be a PNG, JPEG or SVG file of at most 1 MB; got {logo}.")
        return f"data:{kind};base64,{base64.b64encode(Path(logo).read_bytes()).decode()}"
