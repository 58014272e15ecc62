"""The deck says what the page says, fits its slides, and takes any master."""

import io
import json
import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from zipfile import ZipFile

import matplotlib
import numpy as np
import openpyxl
import pandas as pd
import pytest
from lxml import etree
from pptx import Presentation
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.util import Inches, Pt

import clusterlab as cl

# Arial has Helvetica's widths, which Matplotlib carries.
METRICS = Path(matplotlib.get_data_path(), "fonts/pdfcorefonts")
WIDTHS = [
    {chr(int(code)): int(width) / 1000 for code, width in re.findall(r"^C (\d+) ; WX (\d+)", text, re.MULTILINE)}
    for text in ((METRICS / f"Helvetica{weight}.afm").read_text("ascii") for weight in ("", "-Bold"))
]


@pytest.fixture(scope="module")
def churn(subscribers):
    left = np.random.default_rng(1).random(500) < np.where(subscribers["internet"] == "Fibre", 0.5, 0.1)
    return subscribers.assign(churn=np.where(left, "Yes", "No"))


@pytest.fixture(scope="module")
def churning(churn):
    return cl.Study(churn, outcome="churn", value="bill", algorithms="kmeans", k=3, title="Who leaves")


def written(segments, folder, template=None):
    return Presentation(segments.to_pptx(folder / "deck.pptx", template))


def words(slide):
    return " ".join(slide.element.xpath("//a:t/text()"))


def charts(file):
    return [shape.chart for slide in file.slides for shape in slide.shapes if shape.has_chart]


def needed(frame, width):
    """The height of a frame's text, wrapped."""
    height = 0
    for paragraph in frame.paragraphs:
        font, room = paragraph.runs[0].font, width - frame.margin_left - frame.margin_right
        room -= int(next(iter(paragraph._p.xpath("a:pPr/@marL")), 0))
        lines, used = 1, 0
        for word in paragraph.text.split():
            length = font.size * sum(WIDTHS[font.bold is not False].get(letter, 0.56) for letter in word)
            lines, used = (lines + 1, length) if used and used + length > room else (lines, used + length)
            lines, used = lines + used // room, used % room + 0.278 * font.size
        height += 1.15 * font.size * lines
    return height


def assert_fits(file):
    for slide in file.slides:
        shapes = [shape for shape in slide.shapes if not shape.element.xpath(".//a:fld | .//p:ph[@type='ftr']")]
        for shape in shapes:
            assert 0 <= shape.left < shape.left + shape.width <= file.slide_width
            assert 0 <= shape.top < shape.top + shape.height <= file.slide_height
            assert not shape.is_placeholder or shape.text
            if shape.has_text_frame and shape.text:
                assert needed(shape.text_frame, shape.width) <= shape.height, shape.text
            for row in shape.table.rows if shape.has_table else []:
                for cell, column in zip(row.cells, shape.table.columns, strict=True):
                    assert needed(cell.text_frame, column.width) <= row.height, cell.text
        for a, b in combinations(shapes, 2):
            across = min(a.left + a.width, b.left + b.width) - max(a.left, b.left)
            assert min(across, min(a.top + a.height, b.top + b.height) - max(a.top, b.top)) < Pt(1)


def master(path, width=10, height=7.5, keep=None):
    """A firm's master: its own font and colour, layouts renamed and in another order, and slides in a section."""
    file = Presentation()
    for owner in [file.slide_master, *file.slide_layouts]:
        for shape in (own for own in owner.shapes if own.element.xpath("p:spPr/a:xfrm")):
            shape.left, shape.width = (int(length * width / 10) for length in (shape.left, shape.width))
            shape.top, shape.height = (int(length * height / 7.5) for length in (shape.top, shape.height))
    file.slide_width, file.slide_height = Inches(width), Inches(height)
    for place, layout in enumerate(list(file.slide_layouts)):
        layout.name = f"Folie {place}"
        if keep and place not in keep:
            file.slide_layouts.remove(layout)
    layouts = file.slide_master.element.sldLayoutIdLst
    layouts[:] = layouts[::-1]
    for _ in range(3):
        file.slides.add_slide(file.slide_layouts[0]).notes_slide.notes_text_frame.text = "Last year's secret"
    link = file.slide_master.part.relate_to(file.slides[1].part, RELATIONSHIP_TYPE.SLIDE)  # a button to the agenda
    file.slide_master.element.xpath("//p:sp//p:cNvPr")[0].get_or_add_hlinkClick().rId = link
    file.save(saved := io.BytesIO())
    section = '<p:extLst><p:ext uri="a"><sectionLst xmlns="b"><sldId id="256"/></sectionLst></p:ext></p:extLst>'
    changes = {
        b"Calibri": b"Georgia",
        b"4F81BD": b"7A1F5C",
        b"</p:presentation>": f"{section}</p:presentation>".encode(),
    }
    if path.suffix == ".potx":
        changes[b"package/2006/relationships/metadata"] = b"officedocument/2006/relationships/metadata"  # LibreOffice's
        changes[b"presentation.main"] = b"template.main"
    with ZipFile(saved) as source, ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(b"|".join(changes), lambda found: changes[found[0]], source.read(name)))
    return path


def test_the_deck_has_the_pages_sentences_and_the_tables_numbers(churning, churn, tmp_path):
    segments = churning.segment()
    file, summary = written(segments, tmp_path), churning.summary()
    titles = [slide.shapes.title.text for slide in file.slides]
    assert titles[:2] == ["Who leaves", summary.answer().heading]
    assert titles[4] == "What to do next"
    assert sorted(titles[5:-1]) == [f"{number}. {name}" for number, name in segments.names.items()]
    assert titles[-1] == segments.verdict().explanation().heading
    assert all(step in words(file.slides[4]) for step in summary.next_steps().blocks[0].items)
    assert not any(slide.element.xpath("//p:pic") for slide in file.slides)

    sizes, rates, stakes, gains = charts(file)
    order, left = [int(label[0]) for label in sizes.plots[0].categories], churn["churn"] == "Yes"
    rate, lost = (own.groupby(segments.labels) for own in (left, churn["bill"] * left))
    assert sizes.series[0].values == pytest.approx((rate.size() / 500)[order].tolist())
    assert rates.series[0].values == pytest.approx(rate.mean()[order].tolist())
    assert stakes.series[0].values == pytest.approx((lost.sum() / lost.sum().sum())[order].tolist())
    assert gains.series[0].values == pytest.approx([0, *(rate.sum()[order].cumsum() / left.sum())])
    for place, number in enumerate(order):
        assert all(f"{rate.mean()[number]:.0%}" in words(file.slides[own]) for own in (1, 5 + place))
    assert_fits(file)


def test_a_segments_slide_has_its_story_action_and_members(shoppers, tmp_path):
    study = cl.Study(shoppers.head(150), algorithms="kmeans", k=3, member="customer_id")
    story = " ".join(f"Sentence {n} of a long story." for n in range(150))
    segments = study.segment().annotate(0, story="They =browse.", action="Call them.").annotate(1, story=story)
    file = written(segments, tmp_path)
    for card in segments.profile().cards().blocks:
        text = " ".join(words(own) for own in file.slides if own.shapes.title.text.startswith(f"{card.segment}. "))
        assert set(re.findall(r"C\d{5}", text)) == {
            name for names in card.members.values() for name in names if name[0] == "C"
        }
        assert ("They =browse." in text, "Action: Call them." in text) == (card.segment == 0,) * 2
        assert text.count("of a long story.") == 150 * (card.segment == 1)
    assert_fits(file)

    unnamed = written(study.changed(member=None).segment(), tmp_path)
    assert not re.search(r"C\d{5}", " ".join(map(words, unnamed.slides)))


def test_users_text_stays_text_and_each_workbook_holds_its_charts_data(churn, tmp_path):
    labels = {"churn": "=1+1", "bill": "{=A1}\x07 <b>&\ufffe"}
    study = cl.Study(
        churn, outcome="churn", value="bill", algorithms="kmeans", k=3, labels=labels, title="A\x00\x0b<&>" * 99
    )
    file = written(study.segment().rename({0: "=cmd|' /C calc'!A0", 1: "http://a.b\x01 ]]> 年"}), tmp_path)
    assert "0. =cmd|' /C calc'!A0" in words(file.slides[1])
    assert "1. http://a.b ]]> 年" in words(file.slides[1])
    assert any(series.name.startswith("=1+1") for chart in charts(file) for series in chart.series)
    for chart in charts(file):
        sheet = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
        assert not [cell for row in sheet.rows for cell in row if cell.data_type == "f" or cell.hyperlink]
        for reference in chart.element.xpath("//c:f"):
            cells = np.ravel(sheet[reference.text.partition("!")[2].replace("$", "")])
            cached = [own.text for own in reference.getparent().iter("{*}v")]
            cached = list(map(float, cached)) if "numRef" in reference.getparent().tag else cached
            assert [cell.value for cell in cells] == pytest.approx(cached)


@pytest.mark.parametrize("k", [2, 25])
@pytest.mark.parametrize("size", [None, (10, 7.5)])
def test_nothing_overflows_or_is_left_out(churn, k, size, tmp_path):
    notes = "A remark that goes on. " * 300 + "The end."
    labels = {"bill": "The amount on last month's bill, after discounts and before any tax " * 2}
    study = cl.Study(
        churn, outcome=["churn", "tenure"], value="bill", algorithms="kmeans", k=k, notes=notes, labels=labels
    )
    names = {number: ("WIDE MEMBERS " * 15 if number % 2 else "w" * 190) + f"no {number}" for number in range(k)}
    file = written(study.segment().rename(names), tmp_path, size and master(tmp_path / "firm.pptx", *size))
    assert_fits(file)
    text = " ".join(map(words, file.slides))
    assert all(f"{number}. {name}" in text for number, name in names.items())
    titles = [slide.shapes.title.text for slide in file.slides]
    assert {int(found[1]) for title in titles if (found := re.match(r"(\d+)\. ", title))} == set(names)
    assert (text.count("A remark that goes on."), text.count("The end.")) == (300, 1)
    sizes = [own.series[0] for own in charts(file) if own.series[0].name == "Share of records"]
    assert sum(len(series.values) for series in sizes) == k


@pytest.mark.parametrize(
    ("name", "size", "keep", "used"),
    [
        ("firm.potx", (10, 7.5), None, {"Folie 0", "Folie 1"}),
        ("small.pptx", (10, 5.625), None, {"Folie 0", "Folie 1"}),
        ("upright.pptx", (8.27, 11.69), [3, 5], {"Folie 5"}),
        ("blank.pptx", (26.66, 15), [6], {"Folie 6"}),
    ],
)
def test_any_master_keeps_its_look_and_loses_its_slides(churning, name, size, keep, used, tmp_path):
    file = written(churning.segment(), tmp_path, master(tmp_path / name, *size, keep))
    assert (file.slide_width, file.slide_height) == tuple(map(Inches, size))
    assert {slide.slide_layout.name for slide in file.slides} == used
    assert words(file.slides[0]).startswith("Who leaves")
    with ZipFile(tmp_path / "deck.pptx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
        assert len(parts) == len(archive.namelist())
    assert not [name for name, part in parts.items() if re.search(b"secret|sectionLst|hlinkClick|template.main", part)]
    assert all(own in parts["ppt/theme/theme1.xml"] for own in (b"Georgia", b"7A1F5C"))
    ours = [etree.fromstring(part) for name, part in parts.items() if re.match(r"ppt/(slides|charts)/\w+\.xml", name)]
    assert not [own for part in ours for own in part.iter("{*}latin")]
    assert {own.get("val") for part in ours for own in part.iter("{*}srgbClr")} <= {"B4BBC4", "9AA2AC"}, "only greys"
    assert_fits(file)


def test_a_bad_master_or_name_is_refused_and_nothing_is_lost(churning, tmp_path):
    segments, good = churning.segment(), master(tmp_path / "firm.pptx")
    (tmp_path / "deck.pptx").write_bytes(b"mine")
    (tmp_path / "cut.pptx").write_bytes(good.read_bytes()[:2000])
    pd.DataFrame({"a": [1]}).to_excel(tmp_path / "book.xlsx")
    causes = {
        "cut.pptx": "is damaged",
        "book.xlsx": "not a PowerPoint",
        "none": "Cannot read",
        "deck.pptx": "overwrite",
    }
    for name, cause in causes.items():
        with pytest.raises(cl.ClusterlabError, match=cause):
            written(segments, tmp_path, tmp_path / name)
    with pytest.raises(cl.ClusterlabError, match=r"must end in \.pptx"):
        segments.to_pptx(tmp_path / "deck.pdf")
    assert (tmp_path / "deck.pptx").read_bytes() == b"mine"


def test_a_reports_deck_has_the_pages_segments_and_is_kept_once_edited(shoppers, command, notebook, tmp_path):
    shoppers.to_csv(data := tmp_path / "shoppers.csv", index=False)
    cell = "import clusterlab as cl\nsegments = cl.Study.open(data).segment().rename({0: 'From the page'})"
    cell += ".annotate(1, action='Call them.')\nsegments"
    run = ["report", data, "--out", tmp_path / "out", "--k", 3, "--algorithms", "kmeans", "--template", notebook(cell)]
    path = tmp_path / "out" / "mine.pptx"
    assert "is not a PowerPoint file" in command(*run, "--pptx-template", data)[2]
    assert not path.parent.exists()

    assert str(path) in command(*run, "--pptx")[1]
    names = [own["name"] for own in json.loads(path.with_name("summary.json").read_bytes())["segments"]]
    assert names[0] == "From the page"
    assert all(name in words(Presentation(path).slides[1]) for name in names)
    assert "Call them." in words(Presentation(path).slides[3])
    assert command(*run, "--pptx-template", master(tmp_path / "firm.potx"))[0] == 0
    assert Presentation(path).slide_width == Inches(10)
    assert "mine.pptx" not in command(*run)[1]  # it is of the same segments

    Presentation(path).save(path)
    edited = path.read_bytes()
    assert "has been edited" in command(*run, "--pptx")[2]
    assert path.read_bytes() == edited


def test_python_pptx_waits_for_a_deck():
    check = "import sys, clusterlab.report.build, clusterlab.study; sys.exit('pptx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
