"""Rules in words."""

from decimal import Decimal

import numpy as np
import pandas as pd

from clusterlab.analysis.identifiers import Identifier
from clusterlab.core.wording import agreeing, capital, numeral, percent, quoted
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.model.conditions import Among, Condition, Range

COUNTED_BELOW = 30  # members; a percentage of fewer, like any 100%, would claim more than the test shows

CAPTION = "Each rule was made on some of the rows and tested on the rest."


def describe(identifier: Identifier, vocabulary: Vocabulary) -> str:
    """One sentence: the rule, and how it did on rows that had no part in making it."""
    found, members, picked = identifier.found, identifier.members, identifier.picked
    if not identifier.tested:
        return f"Too few {vocabulary.noun} to make a rule and test it."
    if not identifier.works:
        return "No simple rule picks them out reliably."
    if members < COUNTED_BELOW or found in (members, picked):
        share = "all" if found == members else f"{found:,} of the"
        strays = picked - found
        wrong = f"{strays:,} who {agreeing(strays, 'does', 'do')} not belong" if strays else "no others"
        outcome = f"finds {share} {members:,} set aside for a test, and picks {wrong}"
    else:
        recall, precision = percent(identifier.recall), percent(identifier.precision)
        outcome = f"finds {recall} of them, and {precision} of those it picks belong"
    return f"{wording(identifier.conditions, vocabulary)}: {outcome}."


def wording(conditions: tuple[Condition, ...], vocabulary: Vocabulary) -> str:
    clauses = [_levels(own, vocabulary) if isinstance(own, Among) else _range(own, vocabulary) for own in conditions]
    joint = ", and " if any(" but " in clause or " or " in clause for clause in clauses[:-1]) else " and "
    return capital(joint.join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]])))


def _range(condition: Range, vocabulary: Vocabulary) -> str:
    column, low, high = condition.column, condition.above, condition.up_to
    words = ("after", "no later than") if condition.date else ("above", "at most")
    limits = [
        f"{word} {_figure(condition, limit, vocabulary)}"
        for word, limit in zip(words, (low, high), strict=True)
        if limit is not None
    ]
    if low is None and not condition.date and high == vocabulary.least(column):
        limits = [limits[0].replace("at most", "exactly")]
    codes = pd.DataFrame({column: vocabulary.codes.get(column, ())})
    also = ["blank"] if condition.blank else []
    if len(codes) and condition.holds(codes).all():
        also.append(vocabulary.coded(column))
    clause = f"{vocabulary.phrase(column)} {' but '.join(limits)}"
    return f"{clause} (or {' or '.join(also)})" if also else clause


def _figure(condition: Range, value: float, vocabulary: Vocabulary) -> str:
    """Every digit: the rule that is read must be the rule that was tested."""
    if condition.date:
        return str(np.datetime64(int(value), "D"))
    grouped = "," in vocabulary.amount(condition.column, value)
    return vocabulary.with_unit(condition.column, numeral(Decimal(repr(value + 0.0)), grouped=grouped))


def _levels(condition: Among, vocabulary: Vocabulary) -> str:
    named = " or ".join(quoted(vocabulary.answer(condition.column, level)) for level in condition.levels)
    return f"{vocabulary.phrase(condition.column)} {'other than' if condition.negated else 'is'} {named}"
