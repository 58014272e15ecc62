"""Nothing that is meant for sharing gives away an ID, a rare level or a row."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS
from clusterlab.data import privacy
from clusterlab.render import html

NUMBER = re.compile(r"\d[\d,]*\.?\d*")
SECRET = ["salary", "bonus", "savings"]


def staff(seed, visits=1):
    """Two groups, and a board of one to four far above them. Each person has `visits` rows, and the same salary."""
    rng, board = np.random.default_rng(seed), 1 + seed % 4
    group = np.r_[np.full(board, 2), rng.integers(0, 2, 50)]
    people = pd.DataFrame({name: rng.normal(np.array([41e3, 68e3, 3e5])[group], 4e3).round(2) for name in SECRET})
    people["team"] = np.where(group == 2, "Zzboard", rng.choice(["Sales", "Ops"], len(group)))
    people.loc[20, "team"] = "Zzjanitor"
    people["status"] = np.where(people.index == 21, "Zzdismissed", rng.choice(["Active", "Left"], len(group)))
    people["employee_id"] = [f"Zz{number:04}" for number in people.index]
    people["Manager"] = rng.choice(["Zzann Lee", "Zzbob Ray", "Zzcy Fox"], len(group))
    rows = people.loc[people.index.repeat(visits)].reset_index(drop=True)
    return rows.assign(hours=rng.normal(38, 1, len(rows))), people[group == 2]


def segmented(table, algorithm="kmeans", **options):
    study = cl.Study(table, outcome=["status", "savings"], value="bonus", algorithms=algorithm, k=[3], **options)
    return study, study.segment(k=3, algorithm=algorithm)


def unzipped(path, parts):
    with zipfile.ZipFile(path) as archive:
        return " ".join(archive.read(name).decode() for name in archive.namelist() if re.search(parts, name))


def shared_text(study, segments, folder):
    """What is shown or stored, without the drawing instructions of figures."""
    profile = segments.profile()
    exhibits = [*study.summary(segments).exhibits(), *segments.outcomes().exhibits(), *segments.banner().exhibits()]
    exhibits += [profile.cards(), profile.heatmap(), profile.pairs(), study.verdict(segments).checklist()]
    segments.to_excel(folder / "book.xlsx")
    segments.to_pptx(folder / "deck.pptx")
    sheets = pd.read_excel(folder / "book.xlsx", None, header=None, engine="calamine")
    tables = [own for name, own in sheets.items() if name != "Assignments"] + [profile.table, segments.outcomes().table]
    marked = [html.render(exhibits), unzipped(folder / "deck.pptx", r"(slides|charts)/\w+\.xml$")]
    return " ".join([*(re.sub(r"<[^>]*>", " ", own) for own in marked), *(own.to_csv(sep="\t") for own in tables)])


def assert_keeps_secrets(text, board):
    assert not re.findall(r"(?i)\bzz\w*", text)
    numbers = np.array([float(own.replace(",", "")) for own in NUMBER.findall(text)])
    for value in [*board[SECRET].to_numpy().flat, *board[SECRET].mean()]:
        assert not np.isclose(numbers, value, rtol=0.003).any()


def assert_holds_no_row(model, table):
    rule, X = model.rule, model.preparation.transform(model.table(table))
    stored = next(getattr(rule, name) for name in ("examples", "centres", "means") if hasattr(rule, name))
    assert cdist(stored, X).min() > 1e-6
    numbers = {float(own) for own in re.findall(r"\d+\.?\d*", model.model_dump_json() + model.to_sql())}
    assert not numbers & set(table.select_dtypes("float").stack())


@pytest.mark.parametrize(
    ("seed", "visits", "algorithm", "options"),
    [
        (0, 1, "kmeans", {"prepare": {"cap": False, "skew": False}}),
        (1, 8, "ward", {"prepare": {"cap": False, "skew": False}}),
        (2, 6, "gmm", {"prepare": {"scale": "rank"}}),
        (3, 7, "kmedoids", {}),
    ],
)
def test_no_output_gives_away_an_id_a_rare_level_or_a_row(seed, visits, algorithm, options, tmp_path):
    table, board = staff(seed, visits)
    study, segments = segmented(table, algorithm, **options)
    assert_keeps_secrets(shared_text(study, segments, tmp_path), board)
    assert "zz" not in (segments.model.model_dump_json() + segments.to_sql()).casefold()
    assert_holds_no_row(segments.model, table.drop(columns="savings"))
    assert (segments.assign(table)["segment"] == segments.labels).mean() >= 0.98


def test_nor_do_the_files_of_a_report(tmp_path):
    table, board = staff(0)
    study, segments = segmented(table, prepare={"cap": False, "skew": False})
    assert segments.sizes.min() == 1
    study.report(tmp_path, segments)
    cells = json.loads((tmp_path / "report.ipynb").read_text("utf-8"))["cells"]
    shown = (own["data"] for cell in cells for own in cell.get("outputs", ()))
    outputs = ("".join(part) for own in shown for kind, part in own.items() if kind != "image/png")
    page = re.sub(r"(?s)<style.*?</style>", "", (tmp_path / "report.html").read_text("utf-8"))
    marked = " ".join([page, *outputs, (tmp_path / "summary.json").read_text("utf-8")])
    assert "Too few to describe" in page
    assert_keeps_secrets(re.sub(r"<[^>]*>|#[\da-f]{6}", " ", marked), board)
    assert cl.Study.open(tmp_path / "study.yaml").segment().labels.equals(segments.labels)


def test_a_tiny_segment_cannot_be_had_by_subtraction():
    table, _ = staff(0)
    segments, rest = segmented(table, prepare={"cap": False, "skew": False})[1], table.iloc[1:]
    profile, banner = (own.table.query("column == 'salary'") for own in (segments.profile(), segments.banner()))
    assert [*profile["overall_mean"], *banner["overall"]] == pytest.approx([rest["salary"].mean()] * 5)
    assert segments.outcomes().measures["savings"][0].overall == pytest.approx(rest["savings"].mean())
    assert segments.solution.profile.value_shares.sum() == pytest.approx(1)


def test_the_value_of_a_few_cases_is_withheld():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": np.repeat([0, 9], [90, 80]) + rng.normal(size=170), "fee": rng.uniform(10, 90, 170)})
    table["churn"] = np.where((table.index < 2) | (table.index >= 120), "Yes", "No")
    study = cl.Study(table, features=["x"], outcome="churn", value="fee")
    segments = study.segment(k=2, algorithm="kmeans")
    assert segments.outcomes().table["value"].tolist() == pytest.approx([np.nan, table["fee"][120:].sum()], nan_ok=True)
    assert "nan" not in re.findall(r"\w+", html.render([study.summary(segments).answer(), segments.profile().cards()]))


@pytest.mark.parametrize(("few", "ends"), [([1.3, 2, 3, 4, 5, 5.6], (1, 6)), ([0, *range(1, 9), 21, 22], (1, 25))])
def test_a_range_never_ends_on_one_person_or_on_a_few_apart(few, ends):
    table = pd.DataFrame({"x": [*few, *range(100, 130)]})
    line = cl.Study(table, prepare=False).segment(k=2, algorithm="kmeans").profile().table.iloc[-1]
    assert (line["low"], line["high"]) == ends


def test_member_asks_for_names_and_for_the_figures_of_a_few():
    table, board = staff(0)
    segments = segmented(table, member="employee_id", prepare={"cap": False, "skew": False})[1]
    assert board["salary"][0] in segments.profile().table["median"].tolist()
    assert "Zz0000" in html.render([segments.profile().cards()])


def test_rows_of_too_few_people_in_all_have_no_figures(tmp_path):
    table = staff(3, 10)[0].head(40)
    study, segments = segmented(table)
    assert segments.profile().table.empty
    assert_keeps_secrets(shared_text(study, segments, tmp_path), table)


@pytest.mark.parametrize("name", [name for name, own in ALGORITHMS.items() if not own.view])
def test_no_algorithm_stores_a_row(name, study, shoppers):
    model = study.segment(k=5 if ALGORITHMS[name].takes_k else None, algorithm=name).model
    stored = next(getattr(model.rule, own) for own in ("examples", "centres", "means") if hasattr(model.rule, own))
    assert cdist(stored, model.preparation.transform(model.table(shoppers))).min() > 1e-6
    assert model.baseline.missed <= 0.02


def test_a_heavy_respondent_is_still_one_person():
    table, board = staff(0)
    table = table.drop(columns=["employee_id", "Manager"]).assign(w=np.where(table.index == 0, 9.0, 1.0))
    segments = segmented(table, row_weight="w", prepare={"cap": False, "skew": False})[1]
    assert "zz" not in segments.model.model_dump_json().casefold()
    assert_holds_no_row(segments.model, table.drop(columns=["savings", "w"]))
    assert_keeps_secrets(segments.profile().table.to_csv(sep="\t"), board)


def test_dots_keep_the_shape_of_the_rows_but_none_of_their_values():
    rng = np.random.default_rng(0)
    turn = rng.uniform(0, 2 * np.pi, 600)
    table = pd.DataFrame({"x": np.cos(turn), "y": np.sin(turn)}) + rng.normal(0, 0.03, (600, 2))
    table["kind"] = pd.Categorical(["rare"] * 4 + ["usual"] * 596)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 600), "D")
    table.loc[10:19, "day"] = pd.NaT
    labels = np.r_[np.zeros(597, int), 1, 1, 1]
    dots = privacy.look_alikes(table, labels, np.arange(600))
    assert dots[597:].isna().all(axis=None) and dots["day"].isna().sum() == 13
    assert list(dots["kind"].cat.categories) == ["usual"] and dots["day"].dt.year.max() == 2024
    assert not {*dots["x"], *dots["y"]} & {*table["x"], *table["y"]}
    assert np.hypot(dots["x"], dots["y"]).between(0.75, 1.25).mean() > 0.95


@pytest.mark.parametrize("case", ["patient_ids", "tiny_segment_20_1", "moons_salary"])
def test_the_cases(shared, case):
    table = cl.read(shared / "cases" / f"{case}.csv")
    segments = cl.Study(table).segment()
    shown = html.render([segments.profile().cards()]) + segments.model.model_dump_json() + segments.to_sql()
    assert not re.search(r"P0\d{4}|312,?450|91,?300|Board", shown)
    assert (segments.assign(table)["segment"] == segments.labels).mean() >= 0.98
    rule = segments.model.rule
    stored = next(getattr(rule, own) for own in ("examples", "centres", "means") if hasattr(rule, own))
    assert cdist(stored, segments.model.preparation.transform(segments.model.table(table))).min() > 1e-6


@pytest.mark.parametrize(
    ("ids", "count"),
    [
        ({"visit_id": 60, "patient_id": 12}, 12),
        ({"custid": 3}, 3),
        ({"account_manager": 3}, 60),
        ({"survey_id": 3}, 60),
        ({"device_id": 15}, 15),
    ],
)
def test_people_are_counted_by_the_id_of_whom_the_rows_are_about(ids, count):
    table = pd.DataFrame({name: [f"K{row % own}" for row in range(60)] for name, own in ids.items()})
    dataset = cl.Study(table.assign(x=np.random.default_rng(0).normal(size=60))).context.dataset
    assert len(set(privacy.people(dataset))) == count


@pytest.mark.parametrize("algorithm", ["kmeans", "lca"])
def test_a_category_of_none_but_rare_levels_counts_for_nothing(algorithm):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["x", "y", "z"])
    table["town"] = [f"Zz{row % 20}" for row in range(60)]
    segments = cl.Study(table, features=table.columns).segment(k=2, algorithm=algorithm)
    assert segments.assign(table)["segment"].equals(segments.labels)
    assert "zz" not in (segments.model.model_dump_json() + segments.to_sql()).casefold()


def test_a_typing_tool_holds_no_row_of_a_tiny_segment():
    table, _ = staff(0, 4)
    tool = segmented(table, prepare={"cap": False, "skew": False})[1].typing_tool(formula=True)
    assert_holds_no_row(tool.model, table.drop(columns="savings"))


def test_no_dot_of_the_pair_plot_is_a_row(study, shoppers):
    columns = ["annual_income", "discount_share"]
    [block] = study.segment(k=5, algorithm="kmeans").profile().pairs(columns).blocks
    dots = np.vstack([line.get_xydata() for ax in block.draw().axes for line in ax.lines])
    assert len(dots) == len(shoppers)
    assert np.nanmin(cdist(dots, shoppers[columns])) > 1e-6


def test_the_page_of_a_refresh_gives_nothing_away(tmp_path):
    table, board = staff(1, 6)
    study, segments = segmented(table, prepare={"cap": False, "skew": False})
    study.refresh(segments.model).to_html(tmp_path / "changes.html")
    page = (tmp_path / "changes.html").read_text("utf-8")
    assert_keeps_secrets(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page), board)
    assert_keeps_secrets(segments.model.baseline.model_dump_json(include={"means": {"__all__": {"mean"}}}), board)
