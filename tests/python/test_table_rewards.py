"""Columns of rewards and of costs."""

import numpy as np
import pandas as pd
import pytest
from table_makers import matrix, stored

import pullarm
from pullarm.datasets import TableDataset

ROUTES = pd.DataFrame(
    {
        "x": [0.5, 2],
        "Right_small": [True, False],
        "right_large": [True, True],
        "price_large": [0.25, 0.5],
        "price_small": [0.125, 0],
    }
)


@pytest.mark.parametrize("form", ["csv", "pandas"])
@pytest.mark.parametrize(
    ("options", "rewards"),
    [
        ({"rewards": "right_*"}, [[1, 1], [0, 1]]),
        ({"costs": "price_*"}, [[-0.25, -0.125], [-0.5, 0]]),
        ({"rewards": "right_*", "costs": "price_*"}, [[0.875, 0.75], [0, 0.5]]),
        ({"rewards": [2, 3], "costs": ["price_small", "price_large"]}, [[0.875, 0.75], [0, 0.5]]),
    ],
)
def test_patterns_truth_and_costs(tmp_path, form, options, rewards):
    assert matrix(stored(ROUTES, form, tmp_path), **options)[:, -2:].tolist() == rewards


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rewards": "reward_*"}, r"no column that matches 'reward_\*'; it has x"),
        ({"rewards": [2, 3], "costs": "price_*"}, "one pattern for each, or list both"),
        ({"rewards": "right_*", "costs": "*_large"}, "'right_large' twice"),
        ({"rewards": "right_*", "costs": "x"}, "2 columns of rewards and 1 of costs"),
        ({"rewards": "right*", "costs": "pr*"}, "no column of costs goes with 'Right_small'"),
    ],
)
def test_columns_that_do_not_pair_up_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        TableDataset(ROUTES, **options)


@pytest.mark.parametrize("form", ["csv", "pandas"])
def test_an_empty_cell_is_an_arm_that_was_not_on_offer(tmp_path, form):
    rng = np.random.default_rng(0)
    rewards = pd.DataFrame(
        rng.random((600, 3)) + np.array([0, 0, 1]), columns=["r_a", "r_b", "r_c"]
    )
    rewards = rewards.where(rng.random((600, 3)) > 0.3).dropna(how="all")
    table = TableDataset(
        stored(rewards.assign(x=rng.random(len(rewards))), form, tmp_path), rewards="r_*"
    )
    (run,) = pullarm.run(table, "random", seeds=1, log=tmp_path / "log.csv").runs
    assert run["rounds"] == len(rewards)
    assert run["reward"] + run["regret"] == pytest.approx(rewards.max(axis=1).sum())
    assert run["random_regret"] == pytest.approx((rewards.max(axis=1) - rewards.mean(axis=1)).sum())
    estimate = pullarm.evaluate(tmp_path / "log.csv", "random").estimate("random", "ips")
    assert estimate["value"] == pytest.approx(run["reward"] / run["rounds"])


@pytest.mark.parametrize("form", ["csv", "pandas", "xlsx"])
@pytest.mark.parametrize(
    ("place", "terms", "others"),
    [(60, slice(60), "above"), (20, slice(20), "above"), (0, slice(60), "below")],
    ids=["closing", "subtotal", "opening"],
)
def test_a_row_of_sums_is_not_played(tmp_path, form, place, terms, others):
    rows = np.random.default_rng(0).integers(2, size=(60, 2))
    frame = pd.DataFrame(np.insert(rows, place, rows[terms].sum(0), axis=0), columns=["a", "b"])
    table = stored(frame, form, tmp_path)
    with pytest.raises(ValueError, match=rf"holds the sums of the rows {others}.*allow_sums=True"):
        TableDataset(table, rewards="a,b")
    assert len(TableDataset(table, rewards="a,b", allow_sums=True)) == 61


def test_counts_that_add_up_by_chance_are_data():
    rng = np.random.default_rng(0)
    for _ in range(300):
        frame = pd.DataFrame(rng.poisson(rng.exponential(1, size=(40, 1)), (40, 2)))
        assert len(TableDataset(frame, rewards=[0, 1])) == 40
