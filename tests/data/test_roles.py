import numpy as np
import pandas as pd
import pytest

from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings
from clusterlab.data import load
from clusterlab.data.views import MAIN_VIEW, Views

N = 400
rng = np.random.default_rng(0)
BASE = pd.DataFrame({"height": rng.normal(170, 9, N), "income": rng.normal(5e4, 9e3, N)})


def viewed(source, settings):
    return Views(load(source, settings), settings.preparation, settings.distance)[MAIN_VIEW]


def whole(low, high):
    return rng.integers(low, high + 1, N)


def pick(*values):
    return rng.choice(np.array(values, object), N)


def unique(low, high):
    return low + rng.choice(high - low, N, replace=False)


IDENTIFIERS = {
    "Unnamed: 0": np.arange(N) % 250,
    "Zeile": rng.permutation(N) + 1,
    "lfd": unique(1000, 1600),
    "custid": unique(0, 10**7),
    "Kundennummer": unique(0, 10**7),
    "CLIENTNUM": unique(7 * 10**8, 8 * 10**8),
    "customer": unique(10**4, 10**6),
    "Policy No": unique(10**5, 10**6),
    "order_id": np.r_[unique(0, 10**6)[1:], np.nan],
    "konto": unique(10**9, 10**10),
    "ZIP Code": pick(*range(90001, 96000, 90)).astype(int),
    "postcode": pick(*(f"SW{n} 1AA" for n in range(30))),
    "phone": unique(2 * 10**9, 10**10),
    "contact": [f"person{n % 150}@example.com" for n in range(N)],
    "First name": pick(*(f"Name{n}" for n in range(40))),
    "token": [f"{n * 7919:x}-a" for n in range(N)],
    "padded": [f"{n * 3:06d}" for n in range(N)],
    "patient_id": pick(*range(1, 5)).astype(int),
    "client no": np.sqrt(np.arange(N) % 90).astype(int),
    "device_id": pick("a1", "b2", "c3"),
    "Subject": pick(*range(1, 13)).astype(int),
    "Sales Rep": pick("Ann Lee", "Bob O'Hara", "Émile Zola"),
    "holder": pick(*(f"{first} {last}" for first in ("Ann", "Bo", "Cy", "Di") for last in ("Lee", "Ito", "Roy", "Ng"))),
    "login": pick(*(f"user_{n}" for n in range(20))),
    "MRN": pick(*range(70_012, 70_400, 13)).astype(int),
    "doctor": pick(*"abcdefghij"),
    "Name": pick("Ann", "Bob", "Cy"),
    "case": pick(*(f"P{n:05}" for n in range(1000, 1020))),
    "product_code": whole(100, 900),
}
NUMBERS = {
    "x7": unique(20_000, 900_000),
    "salary": unique(30_000, 31_000),
    "amount paid": unique(0, 10**5),
    "paid": unique(0, 10**5),
    "bid": whole(1, 500),
    "uric_acid": whole(100, 600),
    "no_of_orders": whole(0, 40),
    "Number of products": whole(1, 4),
    "education-num": whole(1, 16),
    "q3": whole(1, 5),
    "children": rng.poisson(1, N),
    "store": rng.poisson(4, N),
    "campaign": 1 + rng.geometric(0.3, N),
    "logins_last_month": rng.poisson(5, N),
    "mobile": whole(0, 3000),
    "emails": whole(0, 3000),
    "price index": whole(80, 300),
    "birth_year": whole(1940, 2005),
    "market cap": [f"${n / 7:.1f}M" for n in unique(1, 9000)],
    "TotalCharges": np.where(np.arange(N) % 37, rng.gamma(2, 900, N).round(2).astype(str), " "),
    "term": [f"{n} months" for n in whole(6, 60)],
    "earnings": np.where(np.arange(N) % 3, whole(20_000, 90_000).astype(str), "prefer not to say"),
    "time on site": [f"{n // 60}:{n % 60:02d}" for n in whole(5, 5000)],
    "2024-01": unique(0, 10**5),
    "DaySinceLastOrder": whole(0, 120),
    "logins_num": whole(0, 120),
    "index": whole(0, 100),
    "language": whole(45, 95),
    "bytes": rng.lognormal(19, 1, N).round(),
    "waited": pd.to_timedelta(whole(1, 900), unit="h"),
    "nullable": pd.array([*whole(0, 90)[1:], None], "Int64"),
}
CATEGORIES = {
    "churned": whole(0, 1),
    "member": whole(0, 1).astype(bool),
    "SEX": whole(1, 2),
    "Region": whole(1, 6),
    "store_id": whole(101, 112),
    "Store": whole(1, 20),
    "payment_method": whole(1, 4),
    "year": whole(2019, 2023),
    "month": whole(1, 12),
    "plan_id": pick("a1", "b2", "c3"),
    "user": pick("Casual", "Registered"),
    "period": pick(*(f"FY{n}" for n in range(2018, 2025))),
    "Phone": pick("Yes", "No"),
    "country": pick("NA", "ZA", "DE"),
    "band": pick("18-24", "25-34", "35+"),
    "grade": pick("1A", "2B", "3C", "4A"),
    "typed": pd.Categorical(whole(1, 9)),
}
OTHERS = {
    "signup": (pd.Timestamp("2020-01-01") + pd.to_timedelta(whole(0, 900), unit="D"), "date"),
    "opened": (whole(20240101, 20240128), "date"),
    "created_at": (whole(1_600_000_000, 1_700_000_000), "date"),
    "why": ([f"the parcel came {n} days too late" for n in range(N)], "text"),
    "version": ([3] * N, "constant"),
    "blank": ([None] * N, "constant"),
}
CASES = {
    **{name: (values, "identifier") for name, values in IDENTIFIERS.items()},
    **{name: (values, "number") for name, values in NUMBERS.items()},
    **{name: (values, "category") for name, values in CATEGORIES.items()},
    **OTHERS,
}
USES = {"identifier": "unused", "constant": "unused", "number": "builds"}


def features(table, **settings):
    return viewed(table, DataSettings(**settings)).dataset


@pytest.fixture(scope="module")
def everything():
    return features(BASE.assign(**{name: values for name, (values, _) in CASES.items()}))


@pytest.mark.parametrize("name", CASES)
def test_role_and_use(everything, name):
    column = next(column for column in everything.columns if column.name == name)
    assert (column.role, column.use) == (CASES[name][1], USES.get(CASES[name][1], "describes"))


def test_each_role_has_its_type(everything):
    for role, kind in {"number": "float64", "category": "category", "identifier": str(TEXT), "text": str(TEXT)}.items():
        assert {str(everything.table[name].dtype) for name in everything.names(role=role)} == {kind}
    assert list(everything.table["Region"].cat.categories) == list("123456")


def test_the_id_is_a_key_rather_than_a_row_number(everything):
    assert everything.id_column == "custid"


def test_small_whole_numbers_come_with_a_note(everything):
    note = next(note for note in everything.notes if note.code == "could_be_codes")
    assert "q3" in note.message and "roles=" in note.remedy


def test_survey_answers_are_put_in_order():
    levels = features(BASE.assign(q=pick("Agree", "Strongly agree", "Disagree"))).table.q.cat
    assert levels.ordered and list(levels.categories) == ["Disagree", "Agree", "Strongly agree"]


def test_roles_are_overridden():
    table = BASE.assign(Region=CATEGORIES["Region"], q3=NUMBERS["q3"])
    found = features(table, roles={"Region": "number", "q3": "category"})
    assert found.names(use="builds") == ["height", "income", "Region"] and found.names(role="category") == ["q3"]


def test_categories_build_only_when_related_or_when_named():
    table = BASE.assign(country=CATEGORIES["country"], year=CATEGORIES["year"])
    assert features(table).names(use="builds") == ["height", "income"]
    assert features(table, ignore="height").names(use="builds") == ["income"]
    related = table.assign(country=np.where(BASE.height > 175, "NL", table.country))
    assert features(related).names(use="builds") == ["height", "income", "country"]
    assert features(table, features=["height", "country"]).names(use="describes") == ["income", "year"]


def test_a_mostly_blank_column_only_describes():
    assert features(BASE.assign(bonus=BASE.income.where(BASE.index < 50))).names(use="describes") == ["bonus"]


def test_a_date_builds_when_named():
    found = viewed(BASE.assign(signup=OTHERS["signup"][0]), DataSettings(features=["signup", "height"]))
    days = found.points.X[:, found.preparation.sources.index("signup")]
    assert np.corrcoef(days, found.dataset.table.signup.astype("int64"))[0, 1] == pytest.approx(1)


def test_an_ambiguous_date_is_refused_only_when_it_matters():
    table = BASE.assign(cohort=pick("01/02/2024", "01/03/2024"))
    assert "ambiguous_dates" in [note.code for note in features(table).notes]
    with pytest.raises(ClusterlabError, match="dayfirst"):
        features(table, features=["height", "cohort"])


@pytest.mark.parametrize(
    ("table", "settings", "expected"),
    [
        (BASE.head(3), {}, "3 rows"),
        (BASE, {"features": ["hieght"]}, "Did you mean 'height'"),
        (BASE, {"weights": {"incme": 2}}, "Did you mean 'income'"),
        (BASE, {"features": ["height"], "ignore": ["height"]}, "both features and ignore"),
        (BASE, {"ignore": ["height", "income"]}, "No column can build"),
        (BASE, {"weights": {"income": 2}, "describe": ["income"]}, "has a weight"),
        (pd.DataFrame({"id": range(9), "same": 1}), {}, "No column can build"),
        (BASE.set_axis(["a", "a"], axis=1), {}, "2 columns named 'a'"),
        (BASE.assign(token=IDENTIFIERS["token"]), {"features": ["token"]}, "is an identifier"),
        (BASE.assign(country=CATEGORIES["country"]), {"roles": {"country": "number"}}, "holds no numbers"),
        (BASE.assign(country=CATEGORIES["country"]), {"prepare": False}, "does not hold numbers"),
        (BASE.where(BASE > 160), {"prepare": False}, "has missing values"),
        (np.zeros((9, 2)), {"prepare": False}, "Every row is the same"),
        (np.zeros((9, 2, 2)), {}, "2-D array"),
        (None, {}, "Cannot make a table"),
        (BASE, {"features": []}, "features is empty"),
        (BASE, {"features": ["height,incme"]}, "Did you mean 'income'"),
        (BASE * [1, 1e-200], {}, "below 1e-100"),
        (BASE * [1, 1e300], {"describe": ["income"]}, "beyond 1e100"),
    ],
)
def test_refusals(table, settings, expected):
    with pytest.raises(ClusterlabError, match=expected):
        features(table, **settings)


@pytest.mark.parametrize(
    ("file", "building", "identifier"),
    [
        ("Mall_Customers.csv", 3, "CustomerID"),
        ("Wholesale customers data.csv", 7, None),
        ("penguins.csv", 6, None),
        ("penguins_raw.csv", 10, "Individual ID"),
        ("CC GENERAL.csv", 16, "CUST_ID"),
        ("marketing_campaign.csv", 22, "ID"),
    ],
)
def test_public_tables(shared, file, building, identifier):
    found = features(shared / "data" / file)
    assert (len(found.names(use="builds")), found.id_column) == (building, identifier)


def test_commas_separate_names_unless_a_column_has_them():
    table = BASE.assign(**{"height,income": BASE.sum(axis=1), "age": BASE["height"] / 4})
    assert viewed(table, DataSettings(features="age, income")).dataset.names(use="builds") == ["income", "age"]
    assert viewed(table, DataSettings(features="height,income")).dataset.names(use="builds") == ["height,income"]


def test_a_named_index_is_said_to_be_one():
    first = viewed(BASE.rename_axis("member"), DataSettings(prepare=False)).dataset.columns[0]
    assert (first.name, first.use, first.reason) == ("member", "unused", "the table's index")


def test_none_names_no_column():
    assert DataSettings(describe=None, ignore=None, features=None) == DataSettings()


def test_kinds_of_person_are_a_category():
    assert features(BASE.assign(Owner=pick("First Owner", "Second Owner"))).columns[-1].role == "category"
