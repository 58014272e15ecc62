"""What a column's name suggests. Names only tip the balance where the values could be read two ways."""

import re
from functools import lru_cache
from typing import Literal

from clusterlab.io.casting import fold


def _any(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEYS = _any("id ids uid uuid guid pk key identifier sku isbn ean ssn iban vin msisdn imei")
SERIALS = _any("no nr num number nummer numero número ref reference code")  # as a last word: "Invoice No"
ROW_NUMBERS = _any("unnamed index idx row rownum rownames rowname sno serial sl sr obs record seq n")
CONTACTS = _any(
    "email mail phone telephone tel mobile fax address street url website ip surname firstname lastname fullname "
    "username"
)
POSTAL = _any("zip zipcode postcode postalcode postal post plz pincode pin")
CUSTOMERS = _any(
    "customer cust client user member account acct person patient employee respondent student subject kunde shopper "
    "buyer donor"
)
ENTITIES = CUSTOMERS | _any("invoice order transaction policy ticket contract")
JOINED_KEYS = {entity + end for entity in ENTITIES for end in _any("id no nr num number nnummer nnr")}  # "custno"
CATEGORIES = _any(
    "region channel type category cat class group segment cluster label target outcome gender sex country state city "
    "county district department dept division status marital marriage occupation job ethnicity race religion language "
    "colour color method code flag zone territory industry sector species variety cohort wave batch plan kind mode "
    "origin"
)
# Either codes, or counts of purchases there.
OUTLETS = _any("store shop branch site brand campaign source area team agent")
OUTCOMES = _any("churn churned churner attrition attrited exited converted survived fraud fraudulent defaulted")
# Only as the whole name: "travel class" and "response time" are ordinary.
YES_NO_OUTCOMES = _any(  # with more values, these are something else
    "response responded default conversion purchased revenue cancelled canceled"
)
BARE_OUTCOMES = YES_NO_OUTCOMES | _any("y target label outcome class")
WEAK_OUTCOMES = _any("class response default")  # ordinary columns, in a table that has a plainer outcome
QUALIFIERS = _any("is has was did flag ind indicator status variable var true loan credit payment next month")
PERSONAL = _any(
    "sex gender sexo sexe geschlecht race ethnicity ethnic racethn caste religion sexuality disability nationality "
    "citizenship"
)
PERSONAL_FLAGS = _any("male female transgender hispanic latino afam religious pregnant")  # otherwise counts or ratings
PERSONAL_PHRASES = re.compile(
    r"sexual orientation|(native|birth) country|country of birth|national origin|^(is )?disabled$"
)
PERSONAL_VALUES = (
    _any("male female"),
    _any("white black asian"),
    _any("white black hispanic"),
    _any("christian muslim"),
)
LONGEST_NAME = 6  # words: a longer one is a statement, whose last word is not its subject
KINDS_OF = _any("group identity status code cd category cat background origin affiliation flag desc")
MONTHS = _any("january february march april may june july august september october november december sept")
WEEKDAYS = _any("monday tuesday wednesday thursday friday saturday sunday tues thur thurs")
CALENDAR_VALUES = {
    "month": MONTHS | {month[:3] for month in MONTHS},
    "weekday": WEEKDAYS | {day[:3] for day in WEEKDAYS},
    "season": _any("spring summer autumn fall winter"),
    "weekend": _any("weekday weekend"),
}
CYCLES = {  # by how a name ends
    "hour": "hour of (the )?day|time of day|hourofday|hour|hr",
    "weekday": "day of (the )?week|dayofweek|week ?day|dow|wday",
    "day": "day of (the )?month|day",
    "week": "week of (the )?year|week",
    "month": "month of (the )?year|month|mnth",
    "quarter": "quarter|qtr",
    "season": "season",
    "weekend": "weekend",
    "year": "year",
    "bearing": "bearing|heading|azimuth|wind dir(ection)?",
}
SPANS = _any("per a an each every last next past this in since to by")  # "calls last month"
MONEY = _any(
    "price prices cost costs fee fees charge charges fare amount amt spend spent spending paid payment sales "
    "revenue value"
)
ACTIVITY = MONEY | _any(
    "purchases orders visits calls clicks views sessions transactions items units basket usage "
    "minutes duration count frequency monetary balance"
)
RATINGS = _any("rating score satisfaction q for")  # "value for money" is no amount
DURATIONS = _any("age tenure recency days weeks months years since")
LENGTHS = DURATIONS | _any(
    "term tenor maturity period plan frequency duration horizon warranty distance length height size"
)
MEASURES = _any(
    "amount amt total sum avg average mean median max min count cnt qty quantity score rating rate ratio pct percent "
    "share price cost costs spend spent spending sales revenue income salary wage balance value profit margin fee "
    "fees charge charges payment payments purchases orders visits calls clicks views sessions transactions items "
    "units points age tenure days weeks months years hours minutes mins seconds duration length width height weight "
    "size distance frequency recency monetary population volume limit usage per satisfaction umsatz betrag anzahl"
)
COUNTS = _any("n no nb nr num number #")
LINKS = _any("per of by in at with since to")
DATES = _any("date dt datum fecha day time timestamp ts at on created updated joined signup dob")
BIRTH = _any("dob birth born birthday birthdate dateofbirth geburtsdatum naissance nacimiento")
YEARS = _any("year yr jahr année annee año fy")
LIFE_EVENTS = _any(
    "birth born yob built founded joined since start started opened hired signup first last model renovated"
)
ELAPSED = _any("spent taken site page wait waiting lap finish elapsed")
WEIGHT = re.compile(r"(.*?)(weighting|weights?|wgh?t|wt|^pw)(.*)")  # among a name's words, run together
SAMPLING = re.compile(  # what else a survey weight's name may hold
    r"(survey|svy|sampl(e|ing)|samp|design|final|fnl|fin|post|strat(ified|ification)?|psp|rak(ed?|ing)|rim|base|case"
    r"|cell|ll|person|per|respondent|resp|household|hh|pop(ulation)?|prob(ability)?|panel|replicate|rep|factor|expansion"
    r"|calibrated|analysis|an|ssall|ssnr|ss|mecyr|intyr|[pdf])+"
)
PHYSICAL = _any("height ht hgt length width depth bmi waist volume mpg hp horsepower pl sl carat calories")
PROSE = _any("text comment comments review note notes description feedback message title summary remarks body reason")


def words(name: str) -> list[str]:
    """Split a name into words: `CustomerID`, `customer_id` and `Customer id` all give customer, id."""
    return list(_words(name))


@lru_cache(maxsize=64)  # every rule asks
def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+|#", fold(spaced))


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def ends_with(name: str, vocabulary: frozenset[str]) -> bool:
    """Whether the last word is in `vocabulary`. It says what a column is: "store type" is a type, not a store."""
    return not vocabulary.isdisjoint(words(name)[-1:])


def is_measure(name: str) -> bool:
    """Whether it names an amount or a count, as "total spend" and "no of children" do."""
    parts = words(name)
    return (len(parts) > 1 and parts[0] in COUNTS) or mentions(name, MEASURES)


def is_category(name: str) -> bool:
    """Whether it names a category, as "payment method" does, and "spend per channel" and "years in job" do not."""
    return ends_with(name, CATEGORIES) and not mentions(name, LINKS) and words(name)[0] not in COUNTS


def is_key(name: str) -> bool:
    """Whether it names an ID column beyond doubt."""
    parts = words(name)
    if not parts:
        return False
    if parts[-1] in KEYS - {"ids"} or (parts[0] == "id" and not is_measure(name)):
        return True
    return "".join(parts) in JOINED_KEYS


def is_id(name: str) -> bool:
    """Whether it is a key by the very word, as "customer_id" and "custno" are, and "key" and "sku" are not."""
    parts = words(name)
    return is_key(name) and (parts[-1].endswith("id") or parts[0] == "id" or "".join(parts) in JOINED_KEYS)


def is_serial(name: str) -> bool:
    """Whether it names what is often an ID column: "Policy No" and "customer", but not "logins number"."""
    parts = words(name)
    plural = len(parts) > 1 and re.search("[^su]s$", parts[-2]) is not None
    return (ends_with(name, SERIALS | {"#"}) and not plural) or (len(parts) == 1 and parts[0] in ENTITIES)


def is_contact(name: str, vocabulary: frozenset[str] = CONTACTS | POSTAL) -> bool:
    """Whether it names contact details, as "email" and "phone number" do, and "email clicks" does not."""
    parts = [part for part in words(name) if part not in SERIALS]
    return bool(parts) and parts[-1] in vocabulary and not is_measure(name) and words(name) != ["post"]


def is_row_number(name: str) -> bool:
    parts = set(words(name))
    return not name or (bool(parts - {"n", "s"}) and parts <= ROW_NUMBERS | SERIALS | {"#", "s"})


def outcome(name: str) -> str | None:
    """The word by which it names an outcome, as "Attrition_Flag" and "is_fraud" do, and "fraud alerts" does not."""
    parts = [part for part in words(name) if part not in QUALIFIERS]
    if len(parts) > 1 and parts[-1] in ("label", "value", "class", "target"):
        parts.pop()
    if not parts or (len(parts) > 1 and is_measure(name)):
        return None
    bare = len(parts) == 1 and parts[0] in BARE_OUTCOMES and not re.search(r"\d", name)  # "response 3" is an answer
    return parts[-1] if bare or parts[-1] in OUTCOMES else None


def is_personal(name: str, *, flag: bool) -> bool:
    """Whether it names sex, race or the like, as "ethnic group" and the flag "race_other" do, and "race time" not."""
    parts = [part for part in words(name) if part not in KINDS_OF]
    if not 0 < len(parts) <= LONGEST_NAME or words(name)[0] in COUNTS or mentions(name, MEASURES - {"age"}):
        return False
    one_hot = flag and (parts[0] in PERSONAL or parts[-1] in PERSONAL_FLAGS)
    return one_hot or parts[-1] in PERSONAL or PERSONAL_PHRASES.search(" ".join(parts)) is not None


def weight(name: str) -> Literal["survey", "any"] | None:
    """Whether it names a survey's weight, as "fnlwgt" does, or a weight of any kind, as "wt" and "weight_w2" do."""
    found = WEIGHT.fullmatch("".join(part for part in words(name) if part not in ("w", "wave")))
    if not found or not (rest := found[1] + found[3]):
        return "any" if found else None
    # A patient has a final weight, and a carton a case weight.
    doubtful = found[2] != "wgt" and re.fullmatch("final|base|case|cell|post|person|sample|rim|panel|.", rest)
    return None if not SAMPLING.fullmatch(rest) else "any" if doubtful else "survey"


def cycle(name: str) -> str | None:
    """The unit of the calendar, clock or compass that it names: "order month" does, "orders a month" does not."""
    text = re.sub(r" (no|num|number|name|flag|utc|local|deg|degrees)$", "", " ".join(words(name)))
    for unit, ending in CYCLES.items():
        if found := re.fullmatch(f"(|.* )({ending})", text):
            before = found[1].split()
            counts = SPANS.union(COUNTS, MEASURES).intersection(before) or re.search("[^sui]s $", found[1])
            series = re.search(r"\d", name)  # "week 7" holds that week's amount
            return None if series or (counts and " of " not in found[2]) else unit
    return None


def calendar_indicator(name: str, beside: frozenset[str]) -> str | None:
    """The unit of which a flag so named marks one value: "month_may", "month_5", or "Sat" beside other days."""
    parts = [part for part in words(name) if part != "is"]
    for unit, values in CALENDAR_VALUES.items():
        if len(parts) == 1 and parts[0] in values and (len(parts[0]) > 5 or len(beside & values) > 2):
            return "weekend" if parts == ["weekday"] else unit
        if parts and parts[-1] in values and cycle(" ".join(parts[:-1])) in (unit, "day"):
            return unit
    numbered = cycle(" ".join(parts))
    return numbered if numbered in ("month", "weekday", "quarter", "season") else None
