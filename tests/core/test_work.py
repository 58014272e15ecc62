import pytest

from clusterlab.core import threads
from clusterlab.core.cache import Memo


def test_results_keep_their_order_and_nesting_does_not_deadlock():
    assert threads.each(lambda n: sum(threads.each(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]


def test_shared_work_is_done_once():
    memo, calls = Memo(), []
    threads.each(lambda _: memo.once("key", lambda: calls.append(1)), range(50))
    assert calls == [1]


def test_an_interruption_keeps_what_was_finished():
    memo = Memo()

    def step(number):
        if number == 3:
            raise KeyboardInterrupt
        return number

    with pytest.raises(KeyboardInterrupt):
        threads.each(lambda number: memo.once(number, lambda: step(number)), range(6))
    assert {0, 1, 2} <= memo.done.keys()
    assert 3 not in memo.done


def test_lasting_work_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(threads, "QUIET_SECONDS", 0)
    threads.each(abs, range(4), "Counting")
    assert "Counting: 0/4" in "".join(capsys.readouterr())
