"""How figures and cards look. Like Matplotlib's rcParams, it holds for the whole process."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from clusterlab.core.errors import invalid, require_known

Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]

# The first six are Okabe and Ito's colour-blind-safe set; the rest are from Paul Tol's schemes.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255", "#44aa99"),
    *("#663333", "#ddcc77", "#aa4499", "#117733", "#ee8866", "#222255", "#bbcc33", "#cc3311", "#77aadd", "#555555"),
    "#ffaabb",
)
NO_SEGMENT_COLOUR = "#b4bbc4"
READABLE = 1.05 / 4.5 - 0.05  # the most luminance that has WCAG's contrast of 4.5 with white


class Style(BaseModel):
    palette: Sequence[Colour] = Field(PALETTE, min_length=1)
    font: str | None = Field(None, pattern=r"^[\w -]+$")
    size: float = Field(9, ge=4, le=24)
    ink: Colour = "#22272e"
    muted: Colour = "#5c6672"
    faint: Colour = "#b4bbc4"
    grid: Colour = "#e3e6ea"
    rc: Mapping[str, Any] = {}


STYLE = Style()


def style(**look: Any) -> None:
    """Restyle every figure, card and workbook from now on. What is not named goes back to its default.

    Parameters
    ----------
    palette : a colour for each segment number, such as ["#0072b2", "#e69f00"]; they repeat if there are too few.
        The default is Okabe and Ito's colour-blind-safe set, followed by Paul Tol's
    font : the font family of figures
    size : the size of their lettering, from 4 to 24 points; 9 by default
    ink, muted, faint, grid : their four greys, from the darkest (emphasis) to the lightest (grid lines), as #rrggbb
    rc : further Matplotlib rcParams for the figures of exhibits, such as {"axes.facecolor": "#faf7f2"}
    """
    require_known("style option", look, Style.model_fields)
    try:
        wanted = Style(**look)
    except ValidationError as error:
        raise invalid("Invalid style", error) from None
    for name, value in wanted:
        setattr(STYLE, name, value)


def colour(segment: int) -> str:
    """The same in every figure, card and workbook."""
    return STYLE.palette[segment % len(STYLE.palette)] if segment >= 0 else NO_SEGMENT_COLOUR


def readable(shade: str) -> str:
    """The colour, darkened as far as lettering on white needs."""
    parts = bytes.fromhex(shade[1:])
    while _luminance(parts) > READABLE:
        parts = bytes(int(part * 0.97) for part in parts)
    return f"#{parts.hex()}"


def _luminance(parts: bytes) -> float:
    red, green, blue = (part / 3294.6 if part < 11 else ((part / 255 + 0.055) / 1.055) ** 2.4 for part in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
