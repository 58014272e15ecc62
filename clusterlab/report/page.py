"""An executed notebook as one self-contained page."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from jinja2 import TemplateError
from markupsafe import Markup

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import as_path, explained
from clusterlab.core.style import readable
from clusterlab.render import html
from clusterlab.report.study_file import relative
from clusterlab.report.templates import Notebook, Template

LOGO_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}
LOGO_BYTES = 1_000_000
SIGNATURE = "<!-- Made by clusterlab -->\n"
# The first of these that an output has is used. Widgets and scripts lead so that they are left out, captions and all.
OUTPUT_TYPES = [
    *("application/vnd.jupyter.widget-view+json", "application/javascript"),
    *("text/html", "text/markdown", "image/svg+xml", "image/png", "image/jpeg", "text/plain"),
]


class Page(type(Path())):  # type: ignore[misc]  # Path itself can be subclassed only from Python 3.12
    """The path of a report, which a notebook shows as a link."""

    @property
    def address(self) -> str:
        """Jupyter follows a link from the notebook's folder, which the kernel may since have left."""
        notebook = Path(os.environ.get("JPY_SESSION_NAME", ""))
        path = relative(self, notebook.parent if notebook.is_absolute() else Path.cwd())
        return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))

    def _repr_html_(self) -> str | None:
        if self.suffix != ".html":  # a path derived from this one
            return None
        link = Markup('<a href="{}">Open the report</a>: {}').format(self.address, self)
        return str(html.frame(link))


class Converter:
    """nbconvert, with a template's page compiled. That is slow, and can be done while the notebook runs."""

    def __init__(self, template: Template) -> None:
        from nbconvert.exporters.html import HTMLExporter
        from traitlets.config import Config

        self._template = template
        config = Config(
            TagRemovePreprocessor={"remove_cell_tags": {"analyst"}},
            NbConvertBase={"display_data_priority": OUTPUT_TYPES},
        )
        with self._explained():
            self._exporter = HTMLExporter(
                config=config,
                template_name="html",
                extra_template_basedirs=[str(folder.resolve()) for folder in template.folders],
                embed_images=True,
            )
            self._exporter.template  # noqa: B018

    def render(self, notebook: Notebook, *, title: str, accent: str) -> str:
        pictures = str(self._template.sources[0].parent)  # where those in Markdown cells are looked for
        resources = {"title": title, "accent": readable(accent), "band": accent, "metadata": {"path": pictures}}
        with self._explained():
            page, _ = self._exporter.from_notebook_node(notebook, resources)
        # Every output carries the stylesheet so that it can stand alone in a notebook; a page needs one copy.
        for style in set(re.findall(r"<style>.*?</style>", page, re.DOTALL)):
            before, _, after = page.partition(style)
            page = before + style + after.replace(style, "")
        return page + SIGNATURE

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (TemplateError, ValueError) as error:
            line = f" at line {error.lineno}" if hasattr(error, "lineno") else ""
            raise ClusterlabError(
                f"The page's template in {self._template.folders[0] / 'html'} has a fault{line}: "
                f"{type(error).__name__}: {' '.join(str(error).split()).rstrip('.')}."
            ) from None


def embedded(logo: str) -> str:
    """A picture as a data: URI, so that neither the page nor study.yaml depends on a local file."""
    if logo.startswith(tuple(f"data:{kind};base64," for kind in LOGO_TYPES.values())):
        return logo
    path = as_path(logo)
    kind = LOGO_TYPES.get(path.suffix.lower())  # not `mimetypes`, which on Windows believes the registry
    with explained("read the logo", logo):
        if kind is None or path.stat().st_size > LOGO_BYTES:
            raise ClusterlabError(f"The logo must be a PNG, JPEG or SVG file of at most 1 MB; got {logo}.")
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
