"""Native PowerPoint charts, each with a workbook of its numbers to edit."""

import io
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
    XL_TICK_MARK,
)
from pptx.enum.dml import MSO_LINE, MSO_THEME_COLOR
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from xlsxwriter import Workbook

from clusterlab.core.wording import capital, percent
from clusterlab.render.blocks import Chart, Gains
from clusterlab.render.exhibit import Exhibit
from clusterlab.render.master import POINT, Box
from clusterlab.render.slides import Line, Panel, Slides, plain, xml

MOST_BARS = 10
HEAD = 36  # points, for a chart's own title
GREY = '<a:srgbClr val="9AA2AC"/>'


def numbered(segment: int, name: str) -> str:
    return f"{segment}. {name}" if segment >= 0 else name


def columns(chart: Chart) -> dict[str, list[tuple[float | None, str, str]]]:
    """By head, each segment's number, that in words, and the small print."""

    def share(part: float | None, detail: str = "") -> tuple[float | None, str, str]:
        return part, "–" if part is None else percent(part), detail

    found = {f"Share of {chart.noun}": [share(bar.share, bar.count) for bar in chart.bars]}
    lead, readings = chart.outcome, [bar.outcome for bar in chart.bars]
    if lead:
        found[lead.title] = [(own.mean, own.figure, own.detail) if own else share(None) for own in readings]
    if lead and lead.stake_of:
        found[f"Share of {lead.stake_of}"] = [share(own.stake if own else None) for own in readings]
    if chart.value and not (lead and lead.stake_of and (lead.rate or lead.stake_of.endswith(chart.value))):
        found[f"Share of {chart.value}"] = [share(bar.worth) for bar in chart.bars]
    return found


def bars(slides: Slides, exhibit: Exhibit, chart: Chart) -> None:
    """A chart for each column, side by side, with the names on the first. Shares are all on one scale."""
    shown, area, lead = columns(chart), slides.area, chart.outcome
    names = 0.32 * area.width
    width = (area.width - names) / len(shown)
    shares = [own[0] or 0 for head, cells in shown.items() for own in cells if not lead or head != lead.title]
    for page, places in enumerate(np.array_split(range(len(chart.bars)), -(-len(chart.bars) // MOST_BARS))):
        slide = slides.add(exhibit.heading + " (continued)" * bool(page), exhibit.caption)
        size, listed = 14 if len(places) < 8 else 12, [chart.bars[place] for place in places]
        labels = [slides.clipped(numbered(bar.segment, bar.name), names - 10, size, 2) for bar in listed]
        for across, (head, cells) in enumerate(shown.items()):
            outcome, own = lead if lead and head == lead.title else None, [cells[place] for place in places]
            left, margin = area.left + names + across * width, names * (not across)
            overall = f", {outcome.everyone} overall" if outcome else ""
            title = slides.clipped(head + overall, width - 14, 14, 2)
            slides.put(slide, Panel([[[Line(title, bold=True)]]]), Box(left - 7, area.top, width, HEAD), 14)
            data, values = CategoryChartData(), [cell[0] for cell in own]
            data.categories = labels
            data.add_series(plain(head), values)
            box = Box(left - margin, area.top + HEAD, width + margin, min(area.height - HEAD, 80 * len(own)))
            rows = [[None, plain(head)], *zip(labels, values, strict=True)]
            drawn = _chart(slides, slide, XL_CHART_TYPE.BAR_CLUSTERED, data, rows, box, size, title)
            _inset(drawn, margin / box.width)
            scale = [0, *([cell[0] or 0 for cell in cells] if outcome else shares)]
            drawn.value_axis.minimum_scale, drawn.value_axis.maximum_scale = 1.5 * min(scale), 1.5 * max(scale) or 1
            drawn.value_axis.visible, drawn.category_axis.visible = False, not across
            drawn.category_axis.reverse_order, drawn.plots[0].gap_width = True, 70
            drawn.category_axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW
            drawn.category_axis.major_tick_mark = XL_TICK_MARK.NONE
            [series] = drawn.series
            series.invert_if_negative, series.data_labels.show_value = False, True
            series.data_labels.number_format = "0.0%" if any("." in cell[1] for cell in own) else "0%"
            for point, bar, cell in zip(series.points, listed, own, strict=True):
                _paint(point.format, slides.shade(bar.segment))
                if outcome and not outcome.rate:  # an amount has units, or is a date
                    point.data_label.text_frame.text = plain(cell[1])
            for point in drawn.element.xpath("//c:dPt"):  # or PowerPoint would leave a negative bar white
                point.insert(1, deepcopy(drawn.element.xpath("//c:ser/c:invertIfNegative")[0]))


def gains(slides: Slides, exhibit: Exhibit, block: Gains) -> None:
    """The curves, with each segment's number at the point where it has been added, and a key to those numbers."""
    slide, area, data = slides.add(exhibit.heading, exhibit.caption), slides.area, XyChartData()
    curves = {
        plain(capital(title)): [(0, 0), *zip(block.reach, own, strict=True)] for title, own in block.curves.items()
    }
    rows: list[Sequence[Any]] = []
    for title, points in (curves | {"A random pick": [(0, 0), (1, 1)]}).items():
        series = data.add_series(title)
        rows += [[None, title], *points, []]
        for point in points:
            series.add_data_point(*point)
    box, left = area._replace(width=0.62 * area.width), area.left + 0.65 * area.width
    drawn = _chart(slides, slide, XL_CHART_TYPE.XY_SCATTER_LINES_NO_MARKERS, data, rows, box, 13, exhibit.heading)
    drawn.has_legend = True
    drawn.legend.position, drawn.legend.include_in_layout = XL_LEGEND_POSITION.TOP, False
    for axis, title in ((drawn.category_axis, f"Share of {block.noun}"), (drawn.value_axis, "Share reached")):
        axis.minimum_scale, axis.maximum_scale, axis.major_unit, axis.tick_labels.number_format = 0, 1, 0.25, "0%"
        axis.axis_title.text_frame.text = plain(title)
        _letter(slides, axis.axis_title.text_frame.paragraphs[0].runs[0].font, 13)
    for place, series in enumerate(drawn.series, 1):
        series.format.line.width = (3 if place <= len(curves) else 1) * POINT
        _paint(series.format.line, f'<a:schemeClr val="accent{place}"/>' if place <= len(curves) else GREY)
    series.format.line.dash_style = MSO_LINE.DASH
    first = list(zip(block.segments, block.names, strict=True))[:MOST_BARS]
    for place, (segment, _) in enumerate(first, 1):
        point = drawn.series[0].points[place]
        point.marker.style, point.marker.size = XL_MARKER_STYLE.CIRCLE, 10
        _paint(point.marker.format, slides.shade(segment))
        point.data_label.text_frame.text, point.data_label.position = str(segment), XL_LABEL_POSITION.BELOW
    key, size = Box(left, area.top, 0.35 * area.width, area.height), 14 if len(first) < 8 else 11
    lines = [Line("In order of adding" if len(first) == len(block.names) else "The first to be added", bold=True)]
    lines += [Line(slides.clipped(numbered(*own), key.width - 30, size, 2), segment=own[0]) for own in first]
    slides.put(slide, Panel([[lines]]), key, size)


def _chart(slides: Slides, slide: Any, kind: Any, data: Any, rows: Any, box: Box, size: float, about: str) -> Any:
    shape = slide.shapes.add_chart(kind, *slides.master.lengths(*box), data)
    shape.element.xpath(".//p:cNvPr")[0].set("descr", plain(about))
    chart, file = shape.chart, io.BytesIO()
    chart.has_title = chart.has_legend = chart.value_axis.has_major_gridlines = chart.plots[0].vary_by_categories = (
        False
    )
    _letter(slides, chart.font, size)
    with Workbook(file, {"in_memory": True}) as book:  # python-pptx's own would take text for formulas and links
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)
        for place, row in enumerate(rows):
            sheet.write_row(place, 0, row)
    chart.part.chart_workbook.update_from_xlsx_blob(file.getvalue())
    return chart


def _inset(chart: Any, left: float) -> None:
    """Left to themselves, charts side by side would not line up."""
    parts = {"layoutTarget": "inner", "xMode": "edge", "yMode": "edge", "x": left, "y": 0, "w": 0.99 - left, "h": 1}
    inside = "".join(f'<c:{name} val="{value}"/>' for name, value in parts.items())
    layout = parse_xml(f"<c:layout {nsdecls('c')}><c:manualLayout>{inside}</c:manualLayout></c:layout>")
    chart.element.xpath("//c:plotArea")[0].insert(0, layout)


def _letter(slides: Slides, font: Any, size: float) -> None:
    font.size, font.bold = slides.master.lengths(size)[0], False
    font._element.insert(0, fill := xml("solidFill"))  # noqa: SLF001  (python-pptx has no way to copy a colour)
    fill.append(deepcopy(slides.ink))


def _paint(part: Any, shade: str) -> None:
    given = xml("solidFill", shade)[0]
    part.fill.solid()
    if given.tag.endswith("srgbClr"):
        part.fill.fore_color.rgb = RGBColor.from_string(given.get("val"))
    else:
        part.fill.fore_color.theme_color = MSO_THEME_COLOR.from_xml(given.get("val"))
