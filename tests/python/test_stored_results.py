"""Pickled results of the first format still load, and show what they did."""

import pickle
from pathlib import Path

import pytest

FIXTURE = Path(__file__).parent.parent / "fixtures" / "python-results-1.pickle"


@pytest.fixture(scope="module")
def stored():
    return pickle.loads(FIXTURE.read_bytes())


def test_a_runs_results(stored):
    results = stored["run"]
    assert results.policies == ["lin_ts", "random"]
    best = results.standings[0]
    assert results.regret[best["policy"]].mean() == pytest.approx(best["regret_mean"])
    assert results.curves("random").regret[:, -1] == pytest.approx(results.regret["random"])
    assert len(results.to_frame(curves=True)) == 2 * 2 * 5
    assert repr(results).startswith("wheel: 100 rounds, 2 seeds")


def test_an_evaluation(stored):
    evaluation = stored["evaluate"]
    assert evaluation.rows == 2000
    assert evaluation.logger["value"] == pytest.approx(0.204)
    assert f"{evaluation.estimate('random')['value']:.3f}" in repr(evaluation)
    assert evaluation.verdict("random")["rows"] == 2000


def test_a_text_games_results(stored):
    results = stored["llm"]
    regret = results.agent("thompson")["regret_mean"]
    assert results.to_frame()["regret"].mean() == pytest.approx(regret)
    assert "thompson" in repr(results)
