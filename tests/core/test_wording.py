from clusterlab.core.wording import counted, listed, out_of


def test_long_lists_are_cut():
    assert [listed("a"), listed("abc"), listed("abcdef", 2)] == ["a", "a, b and c", "a, b and 4 more"]


def test_counts_agree_with_their_nouns():
    assert [counted(1, "row"), counted(2000, "row")] == ["1 row", "2,000 rows"]
    assert [out_of(0, 3), out_of(2, 3), out_of(2, 2), out_of(3, 3)] == ["none of the 3", "2 of the 3", "both", "all 3"]
