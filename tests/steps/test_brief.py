"""What the analyst adds to the page, whom it names, and how much of it there is."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pptx
import pytest
import yaml

import clusterlab as cl

STORY, ACTION = "They shop <b>weekly</b>: $5 & up.", "Hold prices."


def cards(segments):
    return {card.segment: card for card in segments.profile().cards().blocks}


def shops(k=3, size=30):
    rng, group = np.random.default_rng(0), np.repeat(range(k), size)
    table = pd.DataFrame(
        rng.normal(size=(k * size, 2)) + 12 * np.c_[group % 4, group // 4 + group % 2], columns=["u", "v"]
    )
    return table.assign(shop=[f"Shop_{number:03}" for number in table.index])


def test_annotations_reach_the_card_the_brief_the_deck_and_the_workbook_as_text(study, tmp_path):
    plain = study.segment(k=4)
    segments = plain.annotate(1, story=STORY).rename({1: "Regulars"}).annotate("Regulars", action=ACTION)
    assert (cards(segments)[1].story, cards(segments)[1].action, cards(plain)[1].story) == (STORY, ACTION, "")
    for page in (segments.profile().cards()._repr_html_(), study.summary(segments)._repr_html_()):
        assert "&lt;b&gt;weekly&lt;/b&gt;: $5 &amp; up." in page
        assert ACTION in page
    slides = pptx.Presentation(segments.to_pptx(str(tmp_path / "s.pptx"))).slides
    assert any(STORY in shape.text for slide in slides for shape in slide.shapes if shape.has_text_frame)
    segments.to_excel(tmp_path / "s.xlsx")
    assert any(
        {STORY, ACTION, "Regulars"} <= set(row) for row in openpyxl.load_workbook(tmp_path / "s.xlsx").active.values
    )
    assert not segments.annotate(1, story="", action=" ").solution.annotations


@pytest.mark.parametrize(("segment", "story", "message"), [(9, "x", "no segment 9"), (0, ["x"], "story must be text")])
def test_a_wrong_annotation_is_refused(study, segment, story, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        study.segment(k=4).annotate(segment, story=story)


def test_a_merge_says_which_part_a_story_was_about(study):
    segments = (
        study.segment(k=4).rename({3: "Few"}).annotate(0, story="Kept.").annotate(3, story="Rich.", action=ACTION)
    )
    merged = cards(segments.annotate(2, action=ACTION).merge([2, 3]))
    assert (merged[0].story, merged[2].story, merged[2].action) == ("Kept.", "“Few”: Rich.", ACTION)


@pytest.mark.parametrize("stored", [False, True])
def test_a_refresh_keeps_annotations_with_their_segments(stored, tmp_path):
    table = shops()
    first = cl.Study(table, k=3, algorithms="kmeans")
    before = first.segment()
    before = before.annotate(before.labels[0], story="West.").annotate(before.labels[89], story="East.")
    if stored:
        before = first.report(tmp_path, before, template="summary").parent
    study = cl.Study(table.drop(range(1, 12)), k=3, algorithms="kmeans")
    today = study.segment().annotate(study.segment().labels[89], story="Still east.")
    after = study.refresh(before, today).solution
    assert [after.annotation(after.input_labels[row]).story for row in (0, 45, 89)] == ["West.", "", "Still east."]


def test_annotations_are_stored_and_reopened_whoever_made_them(shoppers, notebook, tmp_path):
    study = cl.Study(shoppers, algorithms="kmeans")
    own = notebook("import clusterlab as cl", "segments = cl.Study.open(data).segment().annotate(1, action='Call.')")
    study.report(tmp_path / "out", study.segment().annotate(0, story=STORY), template=own)
    stored = yaml.safe_load((tmp_path / "out" / "study.yaml").read_text("utf-8"))
    assert stored["choice"]["annotations"] == {0: {"story": STORY, "action": ""}, 1: {"story": "", "action": "Call."}}
    again = cards(cl.Study.open(tmp_path / "out").segment())
    assert (again[0].story, again[1].action) == (STORY, "Call.")


def test_members_are_listed_only_on_request():
    table = shops()
    table.loc[0, ["u", "v"]] = 5.9, 5.9  # between the first two groups
    table.loc[1, "shop"] = None
    study = cl.Study(table, k=3, algorithms="kmeans", member="shop")
    segments = study.segment()
    for number, card in cards(segments).items():
        own = table[segments.labels == number]
        listed = [name for names in card.members.values() for name in names if not name.startswith("and ")]
        assert sorted(listed) == own["shop"].dropna().tolist()
        assert card.members.get("Borderline", []) == ["Shop_000"] * (0 in own.index)
        scaled = (own[["u", "v"]] - own[["u", "v"]].mean()) / table[["u", "v"]].std()
        assert card.members["Typical"][0] == own["shop"][scaled.pow(2).sum(axis=1).idxmin()]
        assert card.members["Typical"][0] in study.summary().answer()._repr_html_()
    unnamed = study.changed(member=None)
    assert "Shop_" not in unnamed.summary()._repr_html_() + unnamed.segment().profile().cards()._repr_html_()


def test_past_twelve_segments_a_table_replaces_the_cards_and_the_brief_shows_twelve():
    study = cl.Study(shops(16, 12), k=16, algorithms="kmeans")
    page = study.segment().annotate(15, action=ACTION).profile().cards()._repr_html_()
    assert (page.count("<article"), page.count('class="cl-chip"'), ACTION in page) == (0, 16, True)
    answer = study.summary().answer()
    assert answer._repr_html_().count('class="cl-chip"') == 12
    assert "the others hold 25%" in answer.text


def test_sales_with_no_customer_are_on_the_first_screen_and_rare_products_on_no_card(shared):
    log = pd.read_csv(shared / "data" / "online_retail.csv.gz")
    columns = {"customer": "CustomerID", "date": "InvoiceDate", "quantity": "Quantity", "price": "UnitPrice"}
    study = cl.Study(log, rfm=columns | {"invoice": "InvoiceNo", "product": "Description"}, k=3, algorithms="kmeans")
    sales = log["Quantity"] * log["UnitPrice"]
    assert f"{sales[log['CustomerID'].isna()].sum() / sales.sum():.0%} of net sales" in study.summary().answer().text
    assert study.segment().profile().products["share"].min() >= 0.05


@pytest.mark.parametrize(("k", "template"), [(5, None), (12, "summary")])
def test_the_brief_prints_on_two_pages(shared, browser, tmp_path, k, template):
    path = shared / "data" / "real" / "business" / "telco.csv"
    study = cl.Study(pd.read_csv(path).head(2000), outcome="Churn", value="MonthlyCharges", k=k, algorithms="kmeans")
    page = browser.new_page()
    page.goto(study.report(tmp_path, template=template).as_uri())
    if not template:
        assert page.locator("details").count() > page.locator("section.cl-exhibit").count()
        page.evaluate("document.querySelectorAll('.output:has(.cl-overview) ~ *').forEach(part => part.remove())")
    assert "Start with" in page.inner_text("main")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4", prefer_css_page_size=True))) == 2
