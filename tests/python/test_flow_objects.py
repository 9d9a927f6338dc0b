"""Sets, sequences, spins and tori, and the rewards that come from tables."""

import gzip
import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from flow_envs import Basket, example
from scipy.special import i0, logsumexp

from pullarm import flow
from pullarm.flow import Choice, Grid, Sequence, SetFix, SetFlex, Spins, Stack, Torus

IN_TURN = {"can_alternate_subenvs": False}
ONLY_FIRST = [{"when": {"stage": 0, "is": "1"}, "then": {"stage": 1, "options": [1]}}]


def pair():
    return Grid(n_dim=1, length=2)


def multisets(values, size):
    return math.comb(values + size - 1, size)


class Ordered(SetFix):
    """Whichever pick comes second must differ from the first."""

    def __init__(self):
        super().__init__([Choice(list("abc")), Choice(list("abcd"))], **IN_TURN)

    def _apply_constraints_forward(self, action=None, state=None):
        for index in (0, 1):
            if self._do_constraints_for_subenv(state, index, action, False):
                others = set(range(1, 5 - index)) - set(self._get_substate(state, index))
                self.subenvs[1 - index].set_available_options(sorted(others))

    def _apply_constraints_backward(self, action=None, state=None):
        for index in (0, 1):
            if self._do_constraints_for_subenv(state, index, action, True):
                self.subenvs[1 - index].set_available_options(None)


class NoTwoAlike(SetFix):
    def __init__(self):
        super().__init__([Choice(n_options=5) for _ in range(3)], **IN_TURN)

    def _apply_constraints_forward(self, action=None, state=None):
        dones = self._get_dones(state)
        taken = {state[index][0] for index in range(3) if dones[index]}
        for element, done in zip(self.subenvs, dones, strict=True):
            element.set_available_options(None if done else sorted({1, 2, 3, 4, 5} - taken))

    _apply_constraints_backward = _apply_constraints_forward


COUNTED = {
    "a SetFix": (lambda: SetFix([Choice(), Choice(), Grid(length=3)]), 3 * 3 * 9),
    "twins in turn": (
        lambda: SetFix([Choice(), Choice(), Choice(), Grid(length=3)], **IN_TURN),
        multisets(3, 3) * 9,
    ),
    "a SetFlex": (
        lambda: SetFlex(3, [Choice(), pair()]),
        sum(3**a * 2**b for a in range(4) for b in range(4 - a)) - 1,
    ),
    "a SetFlex in turn": (
        lambda: SetFlex(3, [Choice(), pair()], **IN_TURN),
        sum(multisets(5, size) for size in (1, 2, 3)),
    ),
    "given elements": (lambda: SetFlex(4, [Choice(), pair()], subenvs=[1, 0, 1]), 2 * 3 * 2),
    "a Set of Stacks": (
        lambda: SetFix([Stack([Choice(), pair()]) for _ in range(2)], **IN_TURN),
        multisets(6, 2),
    ),
    "a Stack of Sets": (
        lambda: Stack([SetFix([Choice(), pair()]), SetFlex(2, [pair()], **IN_TURN)]),
        6 * (2 + 3),
    ),
    "a declared rule": (lambda: SetFix([Choice(), Choice()], constraints=ONLY_FIRST), 1 + 3 + 3),
    "a rule within": (
        lambda: SetFlex(2, [Stack([Choice(), Choice()], constraints=ONLY_FIRST)]),
        7 + 7 * 7,
    ),
    "hooks": (Ordered, 3 * 4 - 3),
    "hooks on twins": (NoTwoAlike, math.comb(5, 3)),
    "an element in Python": (lambda: SetFix([Basket(limit=1), Choice()]), 4 * 3),
    "a fixed length": (lambda: Sequence("ACGT", length=3), 4**3),
    "both ends": (lambda: Sequence("AB", max_length=4, grow="both"), 2 + 4 + 8 + 16),
    "long letters": (lambda: Sequence(["Ala", "Gly"], min_length=0, max_length=2), 1 + 2 + 4),
    "spins": (lambda: Spins(n_dim=3, length=2), 2**8),
    "spins in rows": (lambda: Spins(n_dim=2, length=2, order="rows"), 2**4),
    "a torus": (lambda: Torus(n_dim=2, n_angles=7, length_traj=2), 1 + 4 + 8),
    "a torus that wraps": (lambda: Torus(n_dim=1, n_angles=4, length_traj=3), 4),
}


@pytest.mark.parametrize("name", COUNTED)
def test_a_uniform_reward_counts_the_objects(name):
    make, count = COUNTED[name]
    env = make()
    report = flow.check(env)
    assert report.ok, report
    assert report.exhaustive
    sampler = flow.train(env, "uniform", trajectories=4000, hidden=32)
    assert sampler.object_count == len(env.get_all_terminating_states()) == count
    assert sampler.tv < 0.05
    assert sampler.log_z == pytest.approx(math.log(count), abs=0.05)
    drawn = sampler.sample(20 * count, seed=0)
    assert len(set(drawn.objects)) == count
    assert sampler.log_probs(drawn.objects[:5]) == pytest.approx(drawn.log_probs[:5])


@pytest.mark.parametrize("loss", ["tb", "db", "subtb", "fm"])
def test_exchangeable_twins_are_drawn_by_their_reward_and_not_by_their_orders(loss):
    def reward(batch):
        return [1 + elements.count("a") for elements in batch]

    env = SetFix([Choice(list("abc")) for _ in range(3)], **IN_TURN)
    sampler = flow.train(env, reward, input="text", loss=loss, trajectories=8000, hidden=32)
    drawn = Counter(text.count("\na") for text in sampler.sample(10_000, seed=0).objects)
    assert [drawn[n] / 10_000 for n in range(4)] == pytest.approx([0.2, 0.3, 0.3, 0.2], abs=0.025)


def test_a_set_that_can_reach_a_dead_end_is_reported_with_the_state():
    rules = [{"when": {"stage": 0, "is": "2"}, "then": {"stage": 1, "options": []}}]
    env = SetFix([Choice(), Choice()], constraints=rules)
    (problem,) = flow.check(env).problems
    assert problem.fault == "dead_end"
    with pytest.raises(ValueError, match=r"at 'Active subenv 1;.*2 \| done.*masked"):
        flow.train(env, "uniform", trajectories=200)


def test_hooks_that_depend_on_the_order_of_a_set_are_refused():
    class Staircase(SetFix):
        def _apply_constraints_forward(self, action=None, state=None):
            if self._do_constraints_for_subenv(state, 0, action, False):
                self.subenvs[1].set_available_options(range(self._get_substate(state, 0)[0], 4))

        def _apply_constraints_backward(self, action=None, state=None):
            if self._do_constraints_for_subenv(state, 0, action, True):
                self.subenvs[1].set_available_options(None)

    with pytest.raises(ValueError, match="the same objects in every order"):
        flow.train(Staircase([Choice(), Choice()]), "uniform", replay_size=0, local_search=0)


def test_a_set_flex_is_played_by_hand_once_it_has_elements():
    env = SetFlex(3, [Choice(), pair()])
    with pytest.raises(ValueError, match="no elements yet"):
        env.trajectory_random()
    env.set_subenvs([pair(), Choice()])
    state, _ = env.trajectory_random()
    assert (state["_envs_unique"], state["_dones"]) == ([1, 0, -1], [1, 1, 1])
    with pytest.raises(ValueError, match="from 1 to 3 of its envs_unique"):
        env.set_subenvs([Grid()])
    drawing = SetFlex(3, [Choice(), pair()], do_random_subenvs=True).seed(0)
    assert {drawing.reset().n_subenvs for _ in range(30)} == {1, 2, 3}


def test_the_ising_preset_has_the_partition_function_of_its_lattice():
    lattices = np.array(list(itertools.product([-1, 1], repeat=9))).reshape(-1, 3, 3)
    bonds = (lattices * (np.roll(lattices, 1, 1) + np.roll(lattices, 1, 2))).sum(axis=(1, 2))
    sampler = flow.train("ising", length=3, beta=0.5, trajectories=10_000)
    assert sampler.true_log_z == pytest.approx(logsumexp(0.5 * bonds))
    assert sampler.tv < 0.05


def test_a_continuous_torus_fits_a_von_mises_density():
    env = flow.ContinuousTorus(n_dim=1, length_traj=2)
    assert flow.check(env).ok
    sampler = flow.train(env, lambda x: np.exp(3 * np.cos(x[:, 0] - 1)), trajectories=8000)
    assert sampler.log_z == pytest.approx(np.log(2 * np.pi * i0(3)), abs=0.05)
    angles = np.array(sampler.sample(4000, seed=0).states)[:, 0]
    assert np.angle(np.exp(1j * angles).mean()) == pytest.approx(1, abs=0.06)


SCORES = {"AA": 1, "AN": 2, "NA": 3, "NN": 4.5}
TABLES = {
    "plain.csv": "word,score\nAA,1\nAN,2\nNA,3\nNN,4.5\n",
    "european.csv": "\ufeffWord;Score\r\nAA;1\r\n\r\nAN;2\r\nNA;3\r\nNN;4,5\r\n",
    "letters.tsv": "a\tb\tscore\nA\tA\t1\nA\tN\t2\nN\tA\t3\nN\tN\t4.5\n",
    "pandas.csv": ",word,score\n0,aa,1\n1,an,2\n2,na,3\n3,nn,4.5\n",
    "repeats.csv.gz": "word,score\nAA,1\nAN,2\nAA,1\nNA,3\nNN,4.5\n",
}


def rewards_of(reward, env=None):
    sampler = flow.train(env or Sequence("AN", length=2), reward, trajectories=64, hidden=4)
    return {each["object"]: pytest.approx(each["reward"]) for each in sampler.best}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_the_reward_however_it_was_saved(name, tmp_path):
    text = TABLES[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    assert rewards_of({"type": "table", "path": tmp_path / name}) == SCORES


def test_a_data_frame_gives_the_reward_of_a_leaf_or_of_a_stack():
    frame = pd.DataFrame(SCORES.items(), columns=["word", "score"])
    for table in [frame, pd.Series(SCORES), frame.groupby("word").mean()]:
        assert rewards_of(table) == SCORES
    reward = {"type": "table", "objects": [["b", 2, 0]], "values": [7], "otherwise": 0}
    assert rewards_of(reward, Stack([Choice(["a", "b"]), Grid()])) == {"Stage 1; b; [2 0]": 7}
    frame = pd.DataFrame({"y": [2.0, 8.0], "ring": ["a", "b"], "size": [1, 0], "note": "x"})
    reward = {"type": "table", "path": frame, "value": "y", "object": ["ring", "size"]}
    reward |= {"otherwise": 0.5, "scale": "max", "exponent": 2, "factor": 32}
    found = rewards_of(reward, Stack([Choice(["a", "b"]), pair()]))
    assert list(found.items())[:2] == [("Stage 1; b; [0]", 32), ("Stage 1; a; [1]", 2)]
    assert list(found.values())[2:] == [0.5, 0.5]


def test_what_the_reader_leaves_out_or_assumes_is_said(tmp_path):
    path, env = tmp_path / "scores.csv", Sequence("AN", length=2)
    reward = {"type": "table", "path": path, "otherwise": 0}
    path.write_text("word,score\nAA,1\nAN,2\nNA,3\nTotal,6\n")
    assert "line 5 is left out" in flow.train(env, reward, trajectories=16).notes[0]
    path.write_text("score,word\n1,AA\n2,AN\n")
    with pytest.raises(ValueError, match=r"last column as the .?value"):
        flow.train(env, reward)


def test_a_table_lists_sets_by_their_elements(tmp_path):
    (tmp_path / "bags.csv").write_text("first,second,score\n1,b,2\nb,a,3\na,,4\n")
    reward = {"type": "table", "path": tmp_path / "bags.csv", "otherwise": 0}
    bags = SetFlex(2, [Choice(["a", "b"]), pair()], **IN_TURN)
    found = {text.partition("\n")[2]: r for text, r in rewards_of(reward, bags).items()}
    assert found == {
        "0: a | done": 4,
        "0: a | done;\n0: b | done": 3,
        "0: b | done;\n1: [1] | done": 2,
    }
    with pytest.raises(ValueError, match="'1' could be of several kinds"):
        rewards_of(reward, SetFlex(2, [Choice(["a", "b", "1"]), pair()]))
    reward = {"type": "table", "objects": ["b; 0", ["a", 1]], "values": [5, 6], "otherwise": 0}
    found = rewards_of(reward, SetFix([Choice(["a", "b"]), pair()]))
    assert [text.split()[-6] for text in found] == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("AA,1\nAN,2\nNA,3\n", "at 'NN': .*does not list this object"),
        ("AA,1\nAX,2\n", "line 3: .*'X'"),
        ("AA,1\nAN,2\nAA,5\n", "line 4: .*the value 5, and earlier had 1"),
        ("AA,1\nA,2\n", "line 3: Sequence cannot end there"),
        ("AA,1\nAN,\n", "line 3: .*'score' has no finite value"),
        ("AA,1\nAN,2\nNA,3\nNN,-4\n", "at 'NN'.*-4"),
    ],
)
def test_a_bad_table_is_refused(rows, message, tmp_path):
    (tmp_path / "scores.csv").write_text("word,score\n" + rows)
    with pytest.raises(ValueError, match=message):
        rewards_of({"type": "table", "path": tmp_path / "scores.csv"})


def test_the_presets_of_real_tables_have_the_published_rewards(data):
    with gzip.open(data / "flow" / "qm9str_s5.tsv.gz", "rt") as file:
        gaps = np.array([float(line.split()[1]) for line in file])
    qm9 = flow.train("qm9", path=data / "flow" / "qm9str_s5.tsv.gz")
    rewards = 100 * (np.maximum(gaps, 0.001) / gaps.max()) ** 5
    assert (qm9.object_count, qm9.true_log_z) == (11**5, pytest.approx(np.log(rewards.sum())))
    assert qm9.tv < 0.025

    path = data / "flow" / "SIX6_REF_R1_8mers.txt.gz"
    scores = np.array(list(example("flow_surrogate")["read_scores"](path).values()))
    rewards = np.maximum(10 * ((scores - scores.min()) / np.ptp(scores)) ** 3, 0.001)
    tfbind8 = flow.train("tfbind8", path=path, trajectories=160, hidden=8)
    assert (tfbind8.object_count, tfbind8.true_log_z) == (
        4**8,
        pytest.approx(np.log(rewards.sum())),
    )


def test_the_crystals_of_the_example_keep_their_rules():
    crystal = example("flow_crystal")
    env, groups = crystal["crystals"](), crystal["GROUPS"]
    assert flow.check(env).ok
    crystals = list(map(crystal["read"], crystal["train"](6000).sample(300, seed=0).states))
    for counts, group, cell in crystals:
        assert all(count % groups[group][1] == 0 for count in counts.values())
        if groups[group][0] == "hexagonal":
            assert (cell[0], *cell[3:]) == (cell[1], 90, 90, 120)
    assert {groups[group][0] for _, group, _ in crystals} == set(crystal["SYSTEMS"])
    charges = [np.dot(list(counts.values()), [1, 2, 4, -2]) for counts, _, _ in crystals]
    assert np.mean(np.equal(charges, 0)) > 0.6


def by_length(states):
    return [1.0 + np.count_nonzero(state) for state in states]


@pytest.mark.parametrize("reward", ["uniform", by_length])
def test_a_sampler_is_pickled(reward):
    sampler = flow.train(Sequence("AB", max_length=3), reward, trajectories=320, hidden=8)
    copied = pickle.loads(pickle.dumps(sampler))
    assert copied.results == sampler.results
    ours, theirs = sampler.sample(20, seed=1), copied.sample(20, seed=1)
    assert (ours.objects, list(ours.rewards)) == (theirs.objects, list(theirs.rewards))


def test_the_methods_of_milas_base_class():
    env = Stack([Choice(n_options=2), Grid(n_dim=2, length=2)]).set_id(7).seed(0)
    assert env.id == 7
    assert env.get_mask(backward=True) == env.get_mask_invalid_actions_backward()
    assert env.traj2readable([(0, 1, 0), (0, -1, 0)]) == "[[0 1 0] [0 -1 0]]"
    assert env.isclose({0: [1.0, 2]}, {0: [1 + 1e-7, 2]})
    assert not env.isclose([1.0], [1.001])
    assert list(env.get_policy_output()) == [1] * env.policy_output_dim
    objects = list(map(env.state2readable, env.get_all_terminating_states()))
    assert objects == [f"Stage 1; {k}; [{x} {y}]" for k in (1, 2) for x in (0, 1) for y in (0, 1)]
    drawn = Counter(map(env.state2readable, env.get_uniform_terminating_states(4000, seed=0)))
    assert [drawn[text] for text in objects] == pytest.approx([500] * 8, rel=0.15)
    states = env.get_random_states(6, exclude_source=True)
    assert len(set(map(env.state2readable, states)) - {env.state2readable(env.source)}) == 6
    ways, actions = Grid(length=3).get_trajectories([], [], [[2, 2]], [])
    assert (len(ways), len(set(map(tuple, actions)))) == (math.comb(4, 2),) * 2
