import re

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl


@pytest.mark.parametrize("within", ["none", "center", "zscore"])
def test_ratings_are_described_in_the_answers_given(within):
    table = cl.datasets.survey(400).filter(like="important").rename(columns=lambda name: name.split()[-1])
    segments = cl.Study(table, within={"ratings": within}, algorithms="kmeans").segment(k=4, algorithm="kmeans")
    for number, sentence in segments.profile().sentences.items():
        claims = re.findall(r"on (\w+) \((?:mean )?([\d.]+)(?: out of 5,)? against ([\d.]+)", sentence)
        assert claims and sentence.count("out of 5") == 1
        for item, own, everyone in claims:
            means = table[item][segments.labels == number].mean(), table[item].mean()
            assert (float(own), float(everyone)) == pytest.approx(means, abs=0.051)
        assert " on " in segments.names[number] or "overall" in segments.names[number]


def test_a_no_in_a_checklist_reads_well_whatever_the_part_of_speech():
    rng = np.random.default_rng(0)
    items = [
        "cheap",
        "do sports",
        "fast",
        "rest and relax",
        "disgusting",
        "be spoilt",
        "warm",
        "eat out",
        "new",
        "calm",
    ]
    keen = rng.random((400, 1)) < 0.5
    table = pd.DataFrame(np.where(rng.random((400, 10)) < np.where(keen, 0.9, 0.1), "Yes", "No"), columns=items)
    segments = cl.Study(table, algorithms="kmeans").segment(k=2, algorithm="kmeans")
    sentence = segments.profile().sentences[segments.labels[~keen[:, 0]].mode()[0]]
    denials = {f"no to ‘{item}’" if " " in item else f"not {item}" for item in items}
    said = set(re.sub(r" \(\d+%\)\.?", "", sentence.lower()).split(", "))
    assert len(said) == 3 and said <= denials
