"""One colour per segment number, in every figure, card and workbook."""

# The first six are Okabe and Ito's colour-blind-safe set; the rest are from Paul Tol's schemes.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255", "#44aa99"),
    *("#663333", "#ddcc77", "#aa4499", "#117733", "#ee8866", "#222255", "#bbcc33", "#cc3311", "#77aadd", "#555555"),
    "#ffaabb",
)
NO_SEGMENT_COLOUR = "#b4bbc4"


def colour(segment: int) -> str:
    return PALETTE[segment % len(PALETTE)] if segment >= 0 else NO_SEGMENT_COLOUR
