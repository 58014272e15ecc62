"""What a column's name suggests. Names only tip the balance where the values could be read two ways."""

import re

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
CALENDAR = _any("month weekday quarter season dow")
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
YEARS = _any("year yr jahr année annee año fy")
LIFE_EVENTS = _any(
    "birth born yob built founded joined since start started opened hired signup first last model renovated"
)
ELAPSED = _any("spent taken site page wait waiting lap finish elapsed")
PROSE = _any("text comment comments review note notes description feedback message title summary remarks body reason")


def words(name: str) -> list[str]:
    """Split a name into words: `CustomerID`, `customer_id` and `Customer id` all give customer, id."""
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
