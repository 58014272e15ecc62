import pickle
import sys
from types import SimpleNamespace

import pytest

from clusterlab.core import threads
from clusterlab.core.cache import Cache, cached


def test_results_keep_their_order_and_nesting_does_not_deadlock():
    assert threads.each(lambda n: sum(threads.each(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]


def test_shared_work_is_done_once_for_each_owner_and_arguments():
    first, second, calls = SimpleNamespace(cache=Cache()), SimpleNamespace(cache=Cache()), []

    @cached
    def double(owner, number):
        calls.append(number)
        return 2 * number

    assert threads.each(lambda turn: double(first, turn % 2), range(50)) == [0, 2] * 25
    assert (double(pickle.loads(pickle.dumps(first)), 1), sorted(calls)) == (2, [0, 1])
    assert (double(second, 1), len(calls)) == (2, 3)


def test_shared_work_is_done_once_however_its_call_is_spelt():
    owner, calls = SimpleNamespace(cache=Cache()), []

    @cached
    def times(owner, number, factor=2):
        calls.append(factor)
        return number * factor

    assert [times(owner, 3), times(owner, 3, 2), times(owner, factor=2, number=3), times(owner, 3, 4)] == [6, 6, 6, 12]
    assert calls == [2, 4]


def test_a_label_does_not_decide_where_work_runs():
    def elsewhere(function, items):
        yield from (f"sent {function(item)}" for item in items)

    assert threads.each(abs, [-1], mapper=elsewhere) == ["sent 1"]
    assert threads.each(abs, [-1], "Labelled") == [1]


def test_an_interruption_keeps_what_was_finished():
    kept = []

    def step(number):
        if number == 3:
            raise KeyboardInterrupt
        return number

    with pytest.raises(KeyboardInterrupt):
        threads.each(step, range(6), keep=kept.append)
    assert kept == [0, 1, 2]


@pytest.mark.parametrize("terminal", [True, False])
def test_lasting_work_shows_progress_on_a_terminal_and_not_in_a_log(monkeypatch, capsys, terminal):
    monkeypatch.setattr(threads, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    threads.each(abs, range(4), "Counting")
    assert ("Counting: 0/4" in "".join(capsys.readouterr())) == terminal
