"""Constraints as they are first written: forgetful, misspelt, or edited after training."""

import pickle

import pytest
from flow_envs import Basket

from pullarm import flow
from pullarm.flow import Choice, Constant, ContinuousCube, Grid, Scrabble, Stack

BRIEFLY = {"trajectories": 32, "hidden": 2}
PICK, EOS = (0, 1, 0), (0, -1, 0)


class Forgetful(Stack):
    """The first option restricts the second stage, and nothing lifts that."""

    def __init__(self, stage, restrict):
        self.restrict = restrict
        super().__init__([Choice(n_options=2), stage, Grid(length=2)])

    def _apply_constraints_forward(self, action=None, state=None):
        if self._do_constraints_for_subenv(state, 0, action) and state[0] == [1]:
            self.restrict(self.subenvs[1])


class Picky(Basket):
    def __init__(self):
        self.banned = set()
        super().__init__()

    def get_mask_invalid_actions_forward(self, state=None, done=None):
        mask = super().get_mask_invalid_actions_forward(state, done)
        return [flag or item in self.banned for item, flag in enumerate(mask)]


def pick_and_go_back(env):
    assert all([env.step(PICK)[2], env.step(EOS)[2], env.step_backwards(EOS)[2]])


def only_first(choice):
    choice.set_available_options([1])


@pytest.mark.parametrize(
    ("stage", "restrict", "restricted", "free"),
    [
        (Choice(), only_first, 1, 3),
        (Choice(options_available=[1, 2]), only_first, 1, 2),
        (Stack([Choice()]), lambda inner: only_first(inner.subenvs[0]), 1, 3),
        (Scrabble("AB", 1), lambda word: word.set_available_letters("A"), 2, 3),
        (Basket(), lambda basket: setattr(basket, "limit", 1), 4, 8),
        (Picky(), lambda basket: basket.banned.add(0), 4, 8),
    ],
)
def test_a_restriction_that_is_never_lifted_stays_in_its_branch(stage, restrict, restricted, free):
    env = Forgetful(stage, restrict)
    pick_and_go_back(env)
    for each in [env.copy(), env]:
        assert flow.train(each, "uniform", **BRIEFLY).object_count == 4 * (restricted + free)


def test_dimensions_ignored_in_place_stay_in_their_branch():
    env = Forgetful(ContinuousCube(), lambda cube: cube.ignored_dims.__setitem__(1, True))
    states = flow.train(env, "uniform", **BRIEFLY).sample(50, seed=0).states
    assert {(state[0][0], state[1][1] == 0) for state in states} == {(1, True), (2, False)}


def test_steps_leave_what_the_hooks_leave_and_a_reset_keeps_only_the_users_settings():
    env = Forgetful(Choice(), only_first)
    pick_and_go_back(env)
    assert env.subenvs[1].options_available == (1,)
    assert pickle.loads(pickle.dumps(env)).reset().subenvs[1].options_available == (1, 2, 3)
    env.subenvs[1].options_available = [2, 3]
    assert env.step(EOS)[2]
    assert env.reset().subenvs[1].options_available == (2, 3)


def test_check_names_the_missing_hook():
    report = flow.check(Forgetful(Choice(), only_first))
    assert not report
    for problem in report.problems:
        assert "_apply_constraints_backward leaves stage 1 (Choice) restricted" in problem.message


@pytest.mark.parametrize(
    ("leaf", "name", "message"),
    [
        (ContinuousCube(), "ignore_dims", "did you mean 'ignored_dims'"),
        (Choice(), "available_options", "did you mean 'set_available_options'"),
        (Scrabble(), "letter_available", "did you mean 'letters_available'"),
        (Grid(), "ignored_dims", "Grid has no attribute 'ignored_dims'"),
        (Choice(), "set_available_options", "is a method"),
    ],
)
def test_a_leaf_refuses_an_attribute_that_it_would_not_read(leaf, name, message):
    with pytest.raises(AttributeError, match=message):
        flow.train(Forgetful(leaf, lambda stage: setattr(stage, name, [1])), "uniform", **BRIEFLY)


def test_a_subclass_of_a_leaf_has_attributes_of_its_own():
    class Priced(Choice):
        pass

    env = Priced()
    env.price = 3
    assert env.copy().price == 3


def test_a_list_of_conditions_means_all_of_them():
    def built(*when):
        rule = {"when": list(when), "then": {"stage": 2, "options": {3, 1}}}
        return Stack([Choice("abc"), Choice("xy"), Choice()], constraints=[rule])

    first, second = {"stage": 0, "in": {"a", "b"}}, {"stage": 1, "is": "y"}
    sampler = flow.train(built(second, first), "uniform", **BRIEFLY)
    every = {f"Stage 2; {a}; {b}; {c}" for a in "abc" for b in "xy" for c in "123"}
    missing = every - {row["object"] for row in sampler.distribution}
    assert missing == {"Stage 2; a; y; 2", "Stage 2; b; y; 2"}
    for when, message in [
        ([], "must all hold"),
        ([first, {"stage": 0, "is": "c"}], r"names stage 0 \(Choice\) twice"),
        ([{"stage": 2, "is": 1}, first], "only later stages"),
    ]:
        with pytest.raises(ValueError, match=message):
            built(*when)
    with pytest.raises(TypeError, match="not a set"):
        ContinuousCube(ignored_dims={0, 1})


def ones(batch):
    return [1] * len(batch)


@pytest.mark.parametrize(
    ("stage", "trained", "edited"),
    [
        (Choice(), only_first, lambda choice: None),
        (ContinuousCube(), lambda cube: setattr(cube, "ignored_dims", [0, 1]), lambda cube: None),
        (Basket(), lambda it: setattr(it, "limit", 1), lambda it: setattr(it, "limit", 2)),
        (Constant([0]), lambda it: it.set_state([1]), lambda it: it.set_state([2])),
    ],
)
def test_loading_and_resuming_notice_looser_hooks(stage, trained, edited, tmp_path):
    options = BRIEFLY | {"out": tmp_path, "best_count": 0, "replay_size": 0}
    flow.train(Forgetful(stage.copy(), trained), ones, **options)
    assert flow.Sampler.load(tmp_path, Forgetful(stage.copy(), trained), ones).trajectories == 32
    message = r"at 'Stage 1; 1; .*rules of stage 1 .* are not those that it was trained with"
    with pytest.raises(ValueError, match=message):
        flow.Sampler.load(tmp_path, Forgetful(stage.copy(), edited), ones)
    with pytest.raises(ValueError, match=message):
        flow.train(Forgetful(stage.copy(), edited), ones, **options)
