"""Tick boxes and select-all answers as yes/no columns. A question's options are named like `colours[Red]`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.core.dtypes import TEXT
from clusterlab.core.wording import counted, listed
from clusterlab.io.casting import as_text, fold
from clusterlab.io.frames import check_names, check_shape, note, recall, remember

PROBE = 500
MOST_OPTIONS = 60
LONGEST = 1_000  # bytes in the average cell: more is prose, and slow to part
RARE = 0.005  # of the answers: less is taken for something typed under "Other"
UNTICKED = ("", "0", "-99")  # Qualtrics can write these for a box that was seen and left
CODES = re.compile(r"[1-9]\d?(?:,[1-9]\d?)*")
INVITATION = re.compile(r"(?i)all that apply|(?:select|choose|pick|tick|check) (?:all|up to)")
# In the order tried. Qualtrics puts no space after its commas, so there one with a space belongs to an option.
SEPARATORS = (";", r"\|", r"(?<!\d),(?! )|,(?![ \d])", ", ")


def tick_boxes(table: pd.DataFrame, known: Collection[str], flags: Collection[str]) -> None:
    """Make flags, in place, of a battery's columns that hold one mark or nothing: the option's words, or its code.

    A few new rows cannot show which those are, so a model names its `flags` among the columns that are `known`.
    """
    captions = recall(table, "captions", {})
    for battery in recall(table, "batteries", {}).values():
        seen = {
            name: as_text(table[name].drop_duplicates()).fillna("").str.strip() for name in battery if name in table
        }
        marks = {name: set(map(fold, cells)).difference(UNTICKED) for name, cells in seen.items()}
        single = {name: "".join(own) for name, own in marks.items() if len(own) <= 1}
        coded = [name for name, mark in single.items() if mark.isdigit() and (seen[name] == "").any()]
        boxes = [name for name, mark in single.items() if mark and fold(captions.get(name, name)).endswith(mark)]
        boxes += coded if len(single) > len(seen) / 2 else []
        for name, mark in single.items():
            is_box = name in flags if name in known else name in boxes or (boxes and not mark)
            if is_box and mark not in ("true", "false"):
                table[name] = ~as_text(table[name]).fillna("").str.strip().isin(UNTICKED)


def options_in(values: pd.Series, wording: str, *, decimal_comma: bool) -> list[str]:
    """The options, if a column of text lists several of them in a cell."""
    head = pa.array(values)[:PROBE].drop_null()
    if not pc.any(pc.match_substring_regex(head, "[,;|]")).as_py() or head.nbytes > LONGEST * len(head):
        return []
    cells, invited = Counter(head.to_pylist()), bool(INVITATION.search(wording))
    if all(CODES.fullmatch(cell) for cell in cells if "," in cell) and any("," in cell for cell in cells):
        readings = [partial(_codes, invited=invited, decimal_comma=decimal_comma)]
    else:
        present = [own for own in SEPARATORS if any(re.search(own, cell) for cell in cells)]
        readings = [partial(_options, separator=own, invited=invited and own == present[0] != ", ") for own in present]
    return next((reading(values.value_counts().to_dict()) for reading in readings if reading(cells)), [])


def _codes(cells: Mapping[str, int], *, invited: bool, decimal_comma: bool) -> list[str]:
    """Three codes in a cell make no number. Pairs could be decimals, unless every one rises, as 4,6 does."""
    lists = [[int(code) for code in cell.split(",")] for cell in cells if CODES.fullmatch(cell)]
    codes, lengths = sorted(set().union(*lists)), set(map(len, lists))
    if any("," in cell and not CODES.fullmatch(cell) for cell in cells) or len(codes) > MOST_OPTIONS:
        return []
    rising = all(earlier < later for own in lists for earlier, later in pairwise(own))
    if max(lengths) > 2:
        listing = rising or (len(lengths) > 1 and all(len(set(own)) == len(own) for own in lists))
    else:
        listing = rising and not decimal_comma and _mingle(lists)
    return list(map(str, codes)) if listing or invited else []


def _options(cells: Mapping[str, int], *, separator: str, invited: bool) -> list[str]:
    """The usual parts of the cells, if they are few, make up most of what is there, and combine freely."""
    outside_brackets = re.compile(rf"(?:{separator})(?![^()]*\))")
    lists = {cell: [part.strip() for part in outside_brackets.split(cell) if part.strip()] for cell in cells}
    picks: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for cell, parts in lists.items():
        picks.update(dict.fromkeys(parts, cells[cell]))
        pairs.update(dict.fromkeys(pairwise(parts), cells[cell]))
    usual = {part for part, count in picks.items() if count >= max(2, RARE * sum(cells.values()))}
    if len(usual) > MOST_OPTIONS or sum(picks[part] for part in usual) < 0.8 * picks.total():
        return []
    # Parts that never come apart are one option with a comma in it.
    tails = {a: b for (a, b), count in pairs.items() if separator == ", " and count == picks[a] == picks[b] and a != b}
    heads = usual.difference(tails.values())
    # A few options may mingle little; but each also stands alone, as a town seldom does without its country.
    together = sum(count for pair, count in pairs.items() if heads.issuperset(pair))
    alone = separator != ", " and heads <= cells.keys() and together >= 0.05 * sum(cells.values())
    if not (invited or alone) and not _mingle([[part for part in parts if part in heads] for parts in lists.values()]):
        return []

    def whole(part: str) -> str:
        return f"{part}, {whole(tails[part])}" if part in tails else part

    return sorted(map(whole, heads))


def _mingle(lists: Collection[list]) -> bool:
    """Whether parts change places and partners, as options do, and those of "Paris, France" or "Yes, often" do not."""
    places = Counter(part for part, _ in {(part, place) for own in lists for place, part in enumerate(own)})
    pairs = {pair for own in lists for pair in pairwise(own)}
    earlier, later = {a for a, _ in pairs}, {b for _, b in pairs}
    moving = sum(places[part] > 1 for part in later)
    return bool(earlier & later) and len(pairs) > max(len(earlier), len(later)) and moving >= 2 / 3 * len(later)


def options_named(columns: Iterable[str], question: str) -> list[str]:
    """The options of a question that these columns stand for."""
    return [name[len(question) + 1 : -1] for name in columns if name.startswith(f"{question}[") and name[-1] == "]"]


def split(table: pd.DataFrame, questions: Mapping[str, list[str]]) -> pd.DataFrame:
    """The table with a flag for each option in the place of its question. A blank ticks none."""
    captions, batteries = dict(recall(table, "captions", {})), dict(recall(table, "batteries", {}))
    offered = Counter(option for options in questions.values() for option in options)
    check_shape(len(table), table.shape[1] + offered.total() - len(questions))
    columns, strays = {name: {name: table[name].array} for name in table.columns}, 0
    for name, options in questions.items():
        values, stem = table[name], captions.pop(name, name)
        text = as_text(values).fillna("")
        # A few new rows may have been read as decimals already.
        codes, distinct = pd.factorize(text.str.replace(".", ",") if values.dtype.kind == "f" else text)
        rest, ticked = pd.Series(map(fold, distinct), dtype=TEXT), {}
        for option in sorted(options, key=len, reverse=True):  # "Books, new" before "Books"
            pattern = rf"(?:^|[,;|])\s*{re.escape(fold(option))}\.?\s*(?:$|[,;|])"
            ticked[option], rest = (
                rest.str.contains(pattern).to_numpy()[codes],
                rest.str.replace(pattern, ";", regex=True),
            )
        strays += int(rest.str.contains(r"\w").to_numpy()[codes].sum())
        columns[name] = {f"{name}[{option}]": ticked[option] for option in options}
        batteries[stem] = list(columns[name])
        for column, option in zip(columns[name], options, strict=True):
            captions[column] = f"{stem.rstrip(':')}: {option}" if offered[option] > 1 or option.isdigit() else option
    check_names(name for own in columns.values() for name in own)
    flags = pd.DataFrame(
        {name: cells for own in columns.values() for name, cells in own.items()}, table.index, copy=False
    )
    flags.attrs = table.attrs
    remember(flags, captions=captions, batteries=batteries)
    rare = f" Rare answers, such as those typed under “Other”, got none ({counted(strays, 'cell')})." if strays else ""
    message = f"The cells of {listed(questions)} list several options, so each option became a yes or no column.{rare}"
    note(flags, "select_all", message, f"roles={dict.fromkeys(questions, 'category')}")
    return flags
