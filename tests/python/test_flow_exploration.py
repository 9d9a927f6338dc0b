"""What the defaults find, and what the figures say of it. The full sizes are in bench/."""

import itertools
import math

import numpy as np
import pytest
from scipy.special import logsumexp

from pullarm import flow
from pullarm.flow import Choice, ContinuousCube, Grid, Scrabble, Stack

PLAIN = {"anneal": 0, "replay_size": 0, "local_search": 0}


def spins(count):
    return Stack([Choice(["down", "up"]) for _ in range(count)])


def ring_energy(lattices, beta):
    return beta * (lattices * np.roll(lattices, 1, axis=1)).sum(axis=1)


def ring(beta):
    """A ring of spins, whose Z is (2 cosh β)ⁿ + (2 sinh β)ⁿ."""
    return {
        "function": lambda proxies: ring_energy(2 * np.array(proxies)[:, :, 0] - 3, beta),
        "transform": "exponential",
    }


def ring_log_z(count, beta):
    return math.log((2 * math.cosh(beta)) ** count + (2 * math.sinh(beta)) ** count)


def as_states(lattices):
    last = lattices.shape[1] - 1
    return [
        {"_active": last, **{i: [int(s + 3) // 2] for i, s in enumerate(row)}} for row in lattices
    ]


def share_up(sampler):
    drawn = sampler.sample(2000, seed=0, rewards=False, log_probs=False)
    return np.mean([text.count("up") > text.count("down") for text in drawn.objects])


@pytest.mark.parametrize("seed", range(3))
def test_a_cold_ring_keeps_both_signs_and_its_limit_is_close(seed):
    sampler = flow.train(spins(15), ring(2.5), trajectories=15_000, hidden=32, seed=seed)
    truth, estimate = ring_log_z(15, 2.5), sampler.estimate
    assert share_up(sampler) == pytest.approx(0.5, abs=0.05)
    assert truth - 0.05 < estimate["log_z_seen"] <= estimate["log_z_low"] <= truth
    assert estimate["log_z_high"] is None
    assert "log Z is at least" in str(sampler)
    assert "at most" not in str(sampler)
    assert sampler.coverage["lost_share"] < 0.02
    assert sampler.notes == []


def test_a_sampler_that_has_lost_a_mode_says_so_and_counts_it():
    both = as_states(np.array([[1] * 15, [-1] * 15]))
    ups = {"function": lambda proxies: np.array(proxies).sum(axis=(1, 2)), "beta": 8}
    lopsided = flow.train(spins(15), ring(4) | ups, trajectories=4000, hidden=32)
    sampler = flow.train(spins(15), ring(4), init=lopsided, data=both, trajectories=2000, **PLAIN)
    assert abs(share_up(sampler) - 0.5) > 0.45
    assert sampler.coverage["lost_share"] == pytest.approx(0.5, abs=0.02)
    assert sampler.coverage["examples"][0]["target"] == pytest.approx(0.5, abs=0.01)
    assert "has lost good objects" in sampler.notes[0]
    assert sampler.estimate["log_z_low"] == pytest.approx(ring_log_z(15, 4), abs=1e-3)
    assert sampler.estimate["trajectory_tv"] == pytest.approx(0.5, abs=0.05)


def test_only_draws_from_the_target_give_an_upper_limit():
    lattices = np.array(list(itertools.product([-1, 1], repeat=14)))
    energies = ring_energy(lattices, 0.5)
    truth = logsumexp(energies)
    rng = np.random.default_rng(0)
    draws = as_states(rng.choice(lattices, 2000, p=np.exp(energies - truth)))
    options = {"trajectories": 6000, "hidden": 32, "data_from_target": True}
    sampler = flow.train(spins(14), ring(0.5), data=draws, **options)
    low, high = sampler.estimate["log_z_low"], sampler.estimate["log_z_high"]
    assert truth - 0.15 < low <= truth <= high < truth + 0.15
    assert f"log Z is at most {math.ceil(1000 * high) / 1000:.3f}" in " ".join(str(sampler).split())

    untrained = flow.train(spins(14), ring(0.5), data=draws, **options | {"trajectories": 1})
    assert untrained.estimate["log_z_low"] <= truth <= untrained.estimate["log_z_high"]

    poorest = as_states(lattices[np.argsort(energies)[:200]])
    wrong = flow.train(spins(14), ring(0.5), data=poorest, **options | {"trajectories": 1})
    assert wrong.estimate["log_z_high"] is None
    assert any("cannot be draws from the target" in note for note in wrong.notes)


@pytest.mark.parametrize("centre", [-0.4, 0.7])
def test_a_bump_on_a_line_has_its_log_z(centre):
    """On its own draws alone, the policy stops taking the steps that the backward one expects."""

    def bump(points):
        return np.exp(-((points[:, 0] - centre) ** 2) / 0.02) + 1e-6

    truth = math.log(math.sqrt(math.pi * 0.02) / 2)
    sampler = flow.train(ContinuousCube(n_dim=1), bump, trajectories=50_000)
    assert sampler.log_z == pytest.approx(truth, abs=0.1)
    assert truth - 0.15 < sampler.estimate["log_z_low"] <= truth
    assert sampler.estimate["log_z_seen"] is None


@pytest.mark.parametrize("loss", ["tb", "subtb", "db", "vargrad", "fm"])
@pytest.mark.parametrize(("level", "outside"), [(0, -np.inf), (-1500, -np.inf), (0, -1500)])
def test_impossible_and_remote_rewards_need_no_option(loss, level, outside):
    def log_reward(points):
        return np.where(points.sum(axis=1) > 0.3, outside, level + points[:, 0].astype(float))

    env = Grid(length=6)
    sampler = flow.train(env, log_reward, transform="exponential", trajectories=25_000, loss=loss)
    cells = np.array(list(itertools.product(np.linspace(-1, 1, 6), repeat=2)))
    truth = logsumexp(log_reward(cells))
    assert sampler.true_log_z == pytest.approx(truth)
    assert sampler.log_z == pytest.approx(truth, abs=0.1)
    assert sampler.tv < 0.03
    assert sampler.best[0]["log_reward"] == pytest.approx(level + 1)
    assert ("e^-1499" in str(sampler)) == (level < 0)


def test_rewards_that_are_all_zero_are_refused_or_noted():
    def nothing(points):
        return np.zeros(len(points))

    with pytest.raises(ValueError, match="every object from here has a reward of 0"):
        flow.train(Grid(), nothing, trajectories=64)
    sampler = flow.train(Grid(), nothing, trajectories=64, max_states=0)
    assert (sampler.best, sampler.estimate["log_z_low"]) == ([], None)
    assert "every reward in training was 0" in sampler.notes[0]


def test_a_vocabulary_is_trained_on_where_the_rules_allow_its_words():
    rng = np.random.default_rng(0)
    words = sorted({"".join(rng.choice(list("abcdefghij"), 6)) for _ in range(40)})
    rule = {"when": {"stage": 0, "is": "few"}, "then": {"stage": 1, "letters": "ABCDE"}}
    env = Stack([Choice(["few", "all"]), Scrabble("ABCDEFGHIJ", 6)], constraints=[rule])
    reward = {"type": "scrabble", "words": [*words, "zoo", "abcdefg"]}
    options = {"trajectories": 10_000, "hidden": 64, "max_states": 0}
    sampler = flow.train(env, reward, **options)
    drawn = sampler.sample(1000, seed=0)
    assert np.mean(drawn.rewards > 0) > 0.8
    assert np.isfinite(sampler.log_probs([each["object"] for each in sampler.best])).all()
    unaided = flow.train(env, reward, data=[], **options)
    assert unaided.coverage["checked"] < 5 < sampler.coverage["checked"]


def test_data_must_be_objects_and_none_is_paid_for_until_all_are(tmp_path):
    asked = []
    rule = {"when": {"stage": 0, "is": "a"}, "then": {"stage": 1, "options": [1]}}
    env = Stack([Choice(["a", "b"]), Choice()], constraints=[rule])
    good = ["Stage 1; b; 2"] * 300
    (tmp_path / "data.txt").write_text("Stage 1; a; 1\r\n\r\n Stage 1; c; 1\r\n")
    for data, message in [
        ([*good, "Stage 1; a; 2"], r"object 300: at 'Stage 1; a; 2': the rules of stage 1"),
        ([*good, "Stage 0; a; <source>"], "object 300: .* must be the last"),
        ([*good, {"_active": 1, 0: [3], 1: [1]}], "object 300: stage 0"),
        (tmp_path / "data.txt", "data, line 3: .*'c'"),
        (tmp_path / "none.txt", "none.txt"),
    ]:
        with pytest.raises((ValueError, OSError), match=message):
            flow.train(env, lambda batch: asked.extend(batch) or [1] * len(batch), data=data)
    assert asked == []


@pytest.mark.parametrize("loss", ["tb", "subtb", "db", "fm"])
@pytest.mark.parametrize("max_states", [None, 0])
def test_each_value_of_a_condition_has_its_own_target(loss, max_states, tmp_path):
    levels = {"low": -40, "middle": 0, "high": 60}
    slopes = {"low": 2, "middle": 0, "high": -3}
    env = Stack([Choice(list(levels)), Grid(length=5)])

    def log_reward(batch):
        return [levels[name] + slopes[name] * int(cell[1]) / 4 for name, cell in batch]

    reward = {"function": log_reward, "input": "text", "transform": "exponential"}
    options = {"loss": loss, "max_states": max_states, "hidden": 32, "out": tmp_path}
    sampler = flow.train(env, reward, condition=0, trajectories=20_000, **options)
    assert sampler.log_z is None
    assert [each["given"] for each in sampler.conditions] == [[name] for name in levels]
    loaded = flow.Sampler.load(tmp_path, env, reward)
    for name, each in zip(levels, sampler.conditions, strict=True):
        truth = levels[name] + math.log(5) + logsumexp(slopes[name] * np.arange(5) / 4)
        assert each["log_z"] == pytest.approx(truth, abs=0.1)
        known = each["true_log_z"] if max_states is None else each["estimate"]["log_z_low"]
        assert known == pytest.approx(truth)
        drawn = loaded.sample(200, seed=0, given=name)
        assert all(f"; {name}; " in text for text in drawn.objects)
        assert np.median(abs(drawn.log_probs - (drawn.log_rewards - truth))) < 0.1
        assert name in str(sampler)
    anyhow = [state[0][0] for state in sampler.sample(3000, seed=0).states]
    np.testing.assert_allclose(np.bincount(anyhow)[1:] / 3000, 1 / 3, atol=0.04)
