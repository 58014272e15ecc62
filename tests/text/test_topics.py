"""How many topics, what they are called, and the themes that they are shown in."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import clusterlab as cl
from clusterlab.analysis.topics import distinguishing


@pytest.fixture(scope="module")
def messages():
    return cl.datasets.messages(300)


@pytest.fixture(scope="module")
def helpdesk(messages):
    return cl.Study(messages)


@pytest.fixture(scope="module")
def library():
    """Twenty topics of made-up words, five to each of four themes."""
    rng, letters = np.random.default_rng(0), "bcdfghjklmnpqrstvwxz"
    topic = np.arange(1200) % 20
    own = [[f"{letter}{vowel}{letter}o" for vowel in "aeiouy"] for letter in letters]
    shared = [[f"{letter}{vowel}lax" for vowel in "aeiouy"] for letter in letters[:4]]
    texts = [" ".join([*rng.choice(own[n], 4, False), *rng.choice(shared[n // 5], 1)]) for n in topic]
    return cl.Study(pd.DataFrame({"text": texts})), topic


def terms_of(inside, outside):
    labels = np.repeat([0, 1], [len(inside), len(outside)])
    return distinguishing(pd.Series([*inside, *outside]), labels, np.ones(len(labels)), np.arange(len(labels)))[0]


def test_a_few_topics_are_not_shattered(helpdesk, messages):
    segments = helpdesk.segment()
    assert segments.k == 5 and adjusted_rand_score(messages["topic"], segments.labels) > 0.9
    assert segments.themes().names == segments.names


def test_many_topics_are_found_and_shown_in_their_themes(library):
    study, topic = library
    segments, themes = study.segment(), study.segment().themes()
    assert segments.k == 20 and adjusted_rand_score(topic, segments.labels) > 0.95
    assert adjusted_rand_score(topic // 5, themes.labels) > 0.95
    answer = study.summary().answer()
    assert "4 themes, with 20 topics" in answer.heading
    assert [bar.name for block in answer.blocks for bar in getattr(block, "bars", ())] == list(themes.names.values())
    cards = segments.profile().cards()
    assert len(cards.blocks) == 20 and all(name in cards._repr_html_() for name in themes.names.values())


def test_shuffled_words_give_no_long_list_of_topics():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("bcdfglmnprt"), 6)) for _ in range(400)]
    chances = 1 / np.arange(5, 405)
    texts = [" ".join(rng.choice(words, 15, p=chances / chances.sum())) for _ in range(900)]
    assert cl.Study(pd.DataFrame({"text": texts}), algorithms="kmeans").segment().k <= 12


def test_the_public_intents_are_found_with_k_unknown(shared):
    table = pd.read_csv(shared / "data" / "banking77_test.csv")
    segments = cl.Study(table[["text"]], algorithms="kmeans").segment()
    assert normalized_mutual_info_score(table["category"], segments.labels) >= 0.65


def test_each_stated_share_is_true(helpdesk, messages):
    segments = helpdesk.segment()
    for number, sentence in segments.profile().sentences.items():
        own, stated = messages["message"][segments.labels == number], re.findall(r"“(.+?)” \((\d+)%\)", sentence)
        assert len(stated) >= 3
        for words, share in stated:
            pattern = r"\b" + " ".join(re.sub("(ed|ing|s|e)$", "", w) + "(?:e|ed|es|ing|s)?" for w in words.split())
            assert 100 * own.str.contains(pattern + r"\b", case=False).mean() == pytest.approx(int(share), abs=0.51)


def test_a_phrase_stands_for_its_words():
    topic = terms_of([f"Can I top up by {way}?" for way in ("card", "cash") * 10], ["The exchange rate is poor"] * 20)
    assert topic.naming[0].words == "top up" and topic.naming[0].share == 1 and not topic.is_mixed


def test_a_word_that_few_use_makes_a_mixed_bag():
    inside = ["my card will expire"] * 7 + [f"my card is {'x' * n}" for n in range(2, 95)]
    topic = terms_of(inside, ["card fee"] * 40 + ["cash fee"] * 60)
    assert topic.is_mixed and not topic.naming


def test_no_word_or_spelling_of_under_five_rows_is_told():
    inside = ["parcel for Zebedee"] * 4 + ["parcel expired"] * 3 + ["parcel expires"] * 3
    assert [term.words for term in terms_of(inside, ["refund"] * 50).terms] == ["parcel"]


def test_what_one_person_often_writes_is_neither_told_nor_stored(messages):
    table = messages.assign(customer_id=[f"C{n // 10:03}" for n in range(len(messages))])
    parcels = table.index[table["topic"] == table["topic"].mode()[0]][:40]
    table.loc[parcels, ["customer_id", "message"]] = [
        ("C999", f"Zebedee here. {text}") for text in table["message"][parcels]
    ]
    segments = cl.Study(table).segment(k=5, algorithm="kmeans")
    assert "zebede" not in (segments.model.model_dump_json() + str(segments.profile().sentences)).lower()


def test_texts_are_quoted_only_on_request(helpdesk, messages):
    assert not any(card.members for card in helpdesk.segment().profile().cards().blocks)
    signed = messages.assign(message=messages["message"] + " From ann@example.com")
    segments = cl.Study(signed, examples=True).segment(k=5, algorithm="kmeans")
    for card in segments.profile().cards().blocks:
        own = "“" + messages["message"][segments.labels == card.segment] + " From …”"
        assert len(card.members["For example"]) == 3 and set(card.members["For example"]) <= set(own)


@pytest.mark.parametrize("as_lists", [True, False])
def test_vectors_are_named_from_the_text_beside_them(messages, as_lists):
    rng, codes = np.random.default_rng(0), pd.factorize(messages["topic"])[0]
    X = rng.normal(size=(5, 40))[codes] + rng.normal(0, 0.5, (len(codes), 40))
    vectors = pd.DataFrame({"embedding": list(X)}) if as_lists else pd.DataFrame(X).add_prefix("embedding_")
    study = cl.Study(vectors.assign(message=messages["message"]))
    segments = study.segment()
    assert segments.k == 5 and any("parcel" in name.lower() for name in segments.names.values())
    shown = [study.summary(), segments.profile(), segments.profile().cards(), segments.verdict().checklist()]
    shown += [study.sensitivity().robustness()]
    assert not re.search(r"embedding\W?\d", "".join(own._repr_html_() for own in shown), re.IGNORECASE)


def test_a_vector_has_one_vote_and_its_parts_name_nothing():
    rng = np.random.default_rng(0)
    study = cl.Study(pd.DataFrame({"embedding": list(rng.normal(size=(200, 16))), "spend": rng.normal(size=200)}))
    view = study.context.view
    variances = pd.Series(view.points.X.var(axis=0), view.preparation.sources)
    assert variances.drop("spend").sum() == pytest.approx(variances["spend"], rel=0.05)
    assert "embedding" not in str(study.segment(k=2, algorithm="kmeans").names).lower()
