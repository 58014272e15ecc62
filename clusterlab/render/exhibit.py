"""A finding with its figure or table, as data. It is the same in a notebook, a widget, a report and a workbook."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import pandas as pd

from clusterlab.core.errors import require_known
from clusterlab.render import html
from clusterlab.render.blocks import Block, Figure


class Shown:
    """Anything that shows its takeaway when it ends a cell."""

    def exhibits(self) -> Sequence["Exhibit"]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return html.render(self.exhibits())

    def _ipython_display_(self) -> None:
        show(self)

    def __repr__(self) -> str:
        first = next((exhibit for exhibit in self.exhibits() if exhibit.heading), Exhibit())
        return "\n".join([first.heading, *first.paragraphs])


@dataclass(frozen=True, repr=False, eq=False)
class Exhibit(Shown):
    """`Exhibit()` shows nothing: it is what a step gives for a figure that does not apply to this study.

    Attributes
    ----------
    heading : the finding, in a line
    text : the detail, a paragraph or a list of them
    caption : how to read the blocks
    blocks : its figure, tables, bullets or cards, from `clusterlab.render.blocks`
    table : the tidy numbers behind it, if it has any
    fold : whether it is closed behind its heading until the reader opens it
    """

    heading: str = ""
    text: Sequence[str] | str = ()
    caption: str = ""
    blocks: Sequence[Block] = ()
    table: pd.DataFrame | None = None
    fold: bool = False
    about: Any = None  # the `Solution` that it shows, by which a report knows what its page is about

    @property
    def paragraphs(self) -> list[str]:
        return [part for part in ([self.text] if isinstance(self.text, str) else self.text) if part]

    @property
    def draw(self) -> Callable[..., Any] | None:
        """Call it to make the Matplotlib figure, to save or restyle. None if there is no figure."""
        return next((block.draw for block in self.blocks if isinstance(block, Figure)), None)

    def exhibits(self) -> Sequence["Exhibit"]:
        return [self]

    def folded(self) -> Self:
        """The same exhibit, closed behind its heading until the reader opens it."""
        return replace(self, fold=True)

    def changed(self, **parts: Any) -> Self:
        """The same exhibit with a `heading`, `text`, `caption` or `blocks` of your own."""
        require_known("part of an exhibit", parts, [field.name for field in fields(self)])
        return replace(self, **parts)

    def restyled(self, touch: Callable[[Any], object]) -> Self:
        """The same exhibit, with `touch` called on its Matplotlib figure each time that it is drawn."""

        def touched(block: Figure) -> Figure:
            def draw(**options: Any) -> Any:
                touch((drawn := block.draw(**options)).figure)
                return drawn

            return replace(block, draw=draw)

        return replace(self, blocks=[touched(block) if isinstance(block, Figure) else block for block in self.blocks])


@dataclass(frozen=True, repr=False)
class Exhibits(Shown):
    """Several exhibits, one after another."""

    parts: Sequence[Exhibit]

    def exhibits(self) -> Sequence[Exhibit]:
        return self.parts

    def folded(self) -> "Exhibits":
        return Exhibits([part.folded() for part in self.parts])


def show(shown: Shown) -> Sequence[Exhibit]:
    """Display its exhibits, and give them. Left to `_repr_html_`, a notebook would give even empty ones an output."""
    from IPython.display import display

    if page := html.render(exhibits := shown.exhibits()):
        display({"text/html": page, "text/plain": repr(shown)}, raw=True)
    return exhibits
