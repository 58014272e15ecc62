import base64
import re
from dataclasses import replace

import matplotlib.pyplot as plt
import pytest
import seaborn as sns
from matplotlib.colors import to_hex

import clusterlab as cl
from clusterlab.render import blocks, html
from clusterlab.render.html import TEMPLATES, macros


@pytest.fixture
def profile(study):
    yield study.segment().profile()
    cl.style()
    plt.close("all")


def svg(exhibit):
    return base64.b64decode(re.search(r'base64,([^"]+)', exhibit._repr_html_())[1]).decode()


def test_every_block_of_a_page_has_a_macro():
    parts = macros(TEMPLATES / "html" / "parts.j2")
    assert [kind for kind in blocks.Block.__subclasses__() if not hasattr(parts, kind.__name__.lower())] == [
        blocks.Grid
    ]


def test_an_exhibit_is_data_that_can_be_changed(profile):
    cards = profile.cards()
    changed = cards.changed(heading="<Ours>", text="One", blocks=[replace(cards.blocks[0], name="A & B")])
    assert repr(changed) == "<Ours>\nOne"
    assert re.findall(r"<h[34]>(.*?)</h", changed._repr_html_()) == ["&lt;Ours&gt;", "A &amp; B"]
    assert cards._repr_html_().count("<h4>") == len(profile.names)
    with pytest.raises(cl.ClusterlabError, match="Did you mean 'heading'"):
        cards.changed(headline="x")


def test_a_figure_is_restyled_alone_or_with_all_the_others(profile):
    assert "Touched" in svg(profile.sizes().restyled(lambda figure: figure.suptitle("Touched")))
    own = profile.sizes().draw()
    assert profile.sizes().restyled(id).draw(ax=own) is own
    usual = svg(profile.sizes())
    cl.style(palette=["#123456"], font="Georgia", ink="#654321", rc={"figure.facecolor": "#fafaf0"})
    assert all(text in svg(profile.sizes()) for text in ("#123456", "'Georgia'", "#654321", "#fafaf0"))
    cl.style()
    assert svg(profile.sizes()) == usual


@pytest.mark.parametrize("look", [{"palette": ["red;}"]}, {"font": "</style>"}, {"colour": "#000000"}])
def test_a_style_that_could_break_the_page_is_refused(look):
    with pytest.raises(cl.ClusterlabError):
        cl.style(**look)


@pytest.mark.parametrize("hue", ["segment", "segment_name"])
def test_the_palette_gives_seaborn_the_colours_of_the_cards(study, profile, hue):
    segments = study.segment()
    ax = sns.barplot(segments.table, x=hue, y="confidence", hue=hue, palette=segments.palette, saturation=1)
    drawn = {to_hex(bar.get_facecolor()) for bars in ax.containers for bar in bars}
    assert drawn == set(re.findall(r"--segment:(#\w+)", profile.cards()._repr_html_()))


def test_a_copy_of_the_parts_that_knows_fewer_fields_still_shows_the_cards(study, tmp_path, monkeypatch):
    ours = (html.TEMPLATES / "html" / "parts.j2").read_text("utf-8")
    older = "{% macro card(segment, name, size, sentence, ranges, facts, questions) %}[{{ name }}]{% endmacro %}"
    (tmp_path / "parts.j2").write_text(ours + older, "utf-8")
    monkeypatch.setattr(html, "_folders", [tmp_path, html.TEMPLATES / "html"])
    assert "[Ours]" in study.segment().rename({0: "Ours"}).profile().cards()._repr_html_()
