import inspect
import pickle

import numpy as np
import pytest
from flow_envs import Basket, Shop, example

from pullarm import flow
from pullarm.flow import Choice, Constant, ContinuousCube, Grid, Scrabble, Stack, Tetris
from pullarm.flow.leaves import engine_leaf

Lattice = example("flow_lattice")["Lattice"]


def bits(mask):
    return "".join("01"[flag] for flag in mask)


def test_signatures_are_those_of_milas_library():
    def spelled(function):
        parameters = list(inspect.signature(function).parameters.values())[1:]
        return ", ".join(str(p.replace(annotation=p.empty)) for p in parameters)

    expected = {
        "__init__": "subenvs, **kwargs",
        "get_mask_invalid_actions_forward": "state=None, done=None",
        "get_mask_invalid_actions_backward": "state=None, done=None, parents_a=None",
        "get_valid_actions": "mask=None, state=None, done=None, backward=False",
        "mask_conditioning": "mask, env_cond, backward",
        "get_parents": "state=None, done=None, action=None",
        "step": "action, skip_mask_check=False",
        "step_backwards": "action, skip_mask_check=False",
        "sample_actions_batch": "policy_outputs, mask=None, states_from=None, is_backward=False, "
        "random_action_prob=0.0, temperature_logits=1.0",
        "get_logprobs": "policy_outputs, actions, mask, states_from, is_backward",
        "states2policy": "states",
        "states2proxy": "states",
        "state2readable": "state=None",
        "readable2state": "readable",
        "action2representative": "action",
        "is_source": "state=None",
    }
    assert {name: spelled(getattr(Stack, name)) for name in expected} == expected
    assert issubclass(Stack, flow.CompositeBase)
    assert issubclass(flow.CompositeBase, flow.GFlowNetEnv)


def test_hooks_follow_steps_resets_and_new_states():
    env = Lattice()
    cubic = [False] + [True] * 5
    env.step((0, 7, 0, 0, 0, 0, 0, 0))
    assert not any(env.cell.ignored_dims)
    env.step((0, -1, 0, 0, 0, 0, 0, 0))
    assert env.cell.ignored_dims == cubic
    assert env.get_mask_invalid_actions_forward()[5:] == cubic
    assert env.subenvs[0].done
    state = env.state
    env.step_backwards((0, -1, 0, 0, 0, 0, 0, 0))
    assert not any(env.cell.ignored_dims)
    assert env.set_state(state).cell.ignored_dims == cubic
    assert not any(env.reset().cell.ignored_dims)


def test_the_lattice_subclass_and_the_preset_are_one_environment():
    env, declared = Lattice(), flow.make("lattice")
    assert env.get_random_terminating_states(50, 1) == declared.get_random_terminating_states(50, 1)
    assert flow.check(env, trajectories=50)
    cell = env.unit_cell(env.readable2state("Stage 1; hexagonal; [0.1 0 0.5 0 0 0]"))
    assert list(cell.values()) == [3, 3, 7, 90, 90, 120]


def snapshot(env):
    inner = env.subenvs[2].subenvs
    position = env.state, env.done, env.n_actions, [stage.state for stage in env.subenvs]
    return pickle.dumps(
        (position, env.subenvs[1].limit, inner[0].state, inner[1].options_available)
    )


@pytest.mark.parametrize("seed", range(5))
def test_queries_about_other_states_are_right_and_change_nothing(seed):
    env, walker = Shop().seed(seed), Shop().seed(100 + seed)
    for backward in [False, True]:
        while (walker.done or not walker.is_source()) if backward else not walker.done:
            env.reset() if env.done else env.step_random()
            before, position = snapshot(env), (walker.state, walker.done)
            for name in ["get_mask_invalid_actions_forward", "get_parents"]:
                assert getattr(env, name)(*position) == getattr(walker, name)()
            assert env.readable2state(env.state2readable(walker.state)) == walker.state
            assert pickle.loads(snapshot(env)) == pickle.loads(before)
            assert walker.step_random(backward)[2]
    assert walker.state == walker.source


def test_a_hook_reaches_a_python_stage_a_nested_choice_and_a_constant():
    env = Shop()
    for action in [(0, 1, 0), (0, -1, 0), (1, 2, 1)]:
        assert env.step(action)[2]
    assert env.state2readable() == "Stage 1; 1; {2}; Stage 0; [10]; <source>"
    assert env.get_valid_actions() == [(1, -1, 0)]
    env.step((1, -1, 0))
    env.step((2, 0, 0))
    assert env.get_valid_actions() == [(2, 1, 1)]
    report = flow.check(env)
    assert (report.ok, report.exhaustive) == (True, True)


def test_a_hook_may_write_straight_into_the_state():
    class Echo(Stack):
        def _check_has_constraints(self):
            return True

        def _apply_constraints_forward(self, action=None, state=None):
            if self._do_constraints_for_subenv(state, 0, action, False):
                state[1][0] = state[0][0]

    env = Echo([Choice(), Constant([0])])
    for state in [env.trajectory_random()[0], *env.get_random_terminating_states(5)]:
        assert state[1] == state[0]
    assert env.trajectory_random(backward=True)[0] == env.source


def test_settings_can_change_without_hooks_and_the_rest_cannot():
    env = Stack([Choice(), Scrabble("AB"), ContinuousCube()])
    env.subenvs[0].set_available_options([2])
    env.subenvs[1].set_available_letters(["B"])
    env.subenvs[2].ignored_dims[0] = True
    for state in env.get_random_terminating_states(20):
        assert (state[0], 1 in state[1], state[2][0]) == ([2], False, 0)
    assert env.get_valid_actions() == [(0, 2, 0, 0)]
    with pytest.raises(AttributeError, match="min_incr is fixed"):
        env.subenvs[2].min_incr = 0.5
    with pytest.raises(ValueError, match="must be 2 flags"):
        env.subenvs[2].ignored_dims = [True]


def test_a_subclass_of_a_leaf_keeps_its_overrides_as_a_stage():
    class Triangle(Grid):
        def get_mask_invalid_actions_forward(self, state=None, done=None):
            mask = super().get_mask_invalid_actions_forward(state, done)
            return [True, True, mask[2]] if sum(self._get_state(state)) == 2 else mask

    class Percent(ContinuousCube):
        def state2readable(self, state=None):
            return super().state2readable(state) + "%"

        def readable2state(self, readable):
            return super().readable2state(readable.removesuffix("%"))

    assert not Triangle().set_state([1, 1]).step((0, 1))[2]
    env = Stack([Triangle(), Grid(), Percent(n_dim=1)])
    assert env.unique_indices == [0, 1, 2]
    assert max(sum(state[0]) for state in env.get_random_terminating_states(100)) == 2
    assert env.state2readable() == "Stage 0; [0 0]; [0 0]; [-1]%"
    assert flow.check(env, trajectories=20)

    class Odd(ContinuousCube):
        def step(self, action, skip_mask_check=False):
            return super().step(action)

    with pytest.raises(TypeError, match=r"stage 0 \(Odd\) overrides step"):
        Stack([Odd()])


def test_a_python_environment_works_alone_too():
    env = Basket().seed(0)
    state, actions = env.trajectory_random()
    assert env.done
    assert len(actions) == len(state["items"]) + 1
    assert env.trajectory_random(backward=True)[0] == env.source
    assert env.get_logprobs([[0, 0, 0, 0]], [(1, 1)], None, [{"items": {0}}], False) == np.log(
        1 / 3
    )
    env.set_state({"items": {1}})
    assert bits(env.mask_conditioning([False] * 4, Basket(limit=1), False)) == "1110"


def test_conditioning_on_a_shorter_word_and_on_a_constrained_stack():
    env = Stack([Constant([1]), Scrabble("ABC", max_length=4)])
    other = Stack([Constant([1]), Scrabble("AB", max_length=2)])
    for text, forward, backward in [("A", "010010", "010111"), ("A B", "011110", "011011")]:
        env.set_state(env.readable2state(f"Stage 1; [1]; {text}"))
        assert bits(env.mask_conditioning(env._mask(None, None, False), other, False)) == forward
        assert bits(env.mask_conditioning(env._mask(None, None, True), other, True)) == backward
    free, lattice = Stack(Lattice().subenvs), Lattice()
    free.set_state(free.readable2state("Stage 1; cubic; [0.6 0 0 0 0 0]"))
    mask = np.array(free.get_mask_invalid_actions_backward())
    assert bits(mask.tolist()) == "01101000000"
    assert bits(free.mask_conditioning(mask, lattice, True).tolist()) == "01011011111"
    assert lattice.is_source()


def test_copies_are_independent_and_a_stage_may_be_listed_twice():
    grid = Grid()
    env = Stack([grid, grid, Tetris(4, 4)]).seed(0)
    env.step((0, 1, 0, 0))
    for twin in [env.copy(), pickle.loads(pickle.dumps(env))]:
        twin.trajectory_random()
        assert twin.state[2].shape == (4, 4)
        assert not twin.equal(twin.state, env.state)
    assert [stage.state for stage in env.subenvs[:2]] == [[1, 0], [0, 0]]


def test_torch_goes_in_and_comes_out_with_true_gradients():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    env = Stack([Grid(), ContinuousCube(n_comp=2)])
    states = [env.source, *({"_active": 1, 0: [1, 2], 1: [x, 0.3]} for x in (0.2, 0.7))]
    outputs = torch.randn(3, env.policy_output_dim, dtype=torch.float64, requires_grad=True)
    for backward, rows in [(False, slice(0, 3)), (True, slice(1, 3))]:
        masks = torch.tensor([env._mask(state, False, backward) for state in states[rows]])
        actions = env.sample_actions_batch(outputs[rows], masks, states[rows], backward)
        fixed = torch.tensor(actions, dtype=torch.float64), masks, states[rows], backward
        assert torch.autograd.gradcheck(lambda z: env.get_logprobs(z[rows], *fixed), outputs)  # noqa: B023
    assert env.get_logprobs(outputs[1:].float(), *fixed).dtype == torch.float32
    as_tensors = {"_active": 0, 0: torch.tensor([1, 2]), 1: torch.tensor([-1.0, -1.0])}
    assert env.states2policy([as_tensors]).dtype == torch.float32
    assert env.states2policy(states).dtype == np.float32
    assert env.set_state(as_tensors).step(torch.tensor([0, 1, 0, 0]))[0][0] == [2, 2]


@pytest.mark.parametrize(
    "action",
    [(0, 1), (0, 1, 0, 0), (1, 1, 0), (0, 5, 0), (0, 0.5, 0), (0, np.nan, 0), ("0", 1, 0), None, 3],
)
@pytest.mark.parametrize("skip", [False, True])
def test_a_foreign_action_changes_nothing(action, skip):
    env = Stack([Grid(), Choice()])
    assert env.step(action, skip)[2] is env.step_backwards(action, skip)[2] is False
    assert (env.state, env.n_actions) == (env.source, 0)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ([0, [0, 0], [0]], "Stack: a state is a dict"),
        ({"_active": 0, 0: [0, 0]}, "substates 0 to 1"),
        ({"_active": 2, 0: [0, 0], 1: [0]}, "the active stage is 2"),
        ({"_active": 0, 0: [0], 1: [0]}, r"stage 0 \(Grid\): the state has 1 numbers"),
        ({"_active": 0, 0: [0, 0], 1: ["a"]}, r"stage 1 \(Choice\): the state must hold real"),
        ({"_active": 0, 0: [0, 0], 1: [4]}, r"stage 1 \(Choice\): the state has 4"),
        ({"_active": 0, 0: [np.nan, 0], 1: [0]}, r"stage 0 \(Grid\): the state has no finite"),
    ],
)
def test_a_malformed_state_names_the_stage(state, message):
    env = Stack([Grid(), Choice()])
    batches = [lambda state: env.states2policy([state]), lambda state: env.states2proxy([state])]
    for call in [env.set_state, env.get_parents, env.state2readable, *batches]:
        with pytest.raises(ValueError, match=message):
            call(state)
    assert env.state == env.source


def test_a_type_without_a_class_of_its_own_is_built_from_the_engines_table():
    env = engine_leaf("Grid")({"length": 4})
    assert env.step((0, 1)) == ([0, 1], (0, 1), True)
    assert (
        flow.check(Stack([env, Choice()])).states
        == flow.check(Stack([Grid(2, 4), Choice()])).states
    )


def test_an_unknown_argument_names_the_class_and_the_nearest():
    with pytest.raises(TypeError, match=r"Scrabble has no argument 'max_len'; .* 'max_length'"):
        flow.Scrabble(max_len=3)
    with pytest.raises(TypeError, match=r"Stack has no argument 'constraint'; .* 'constraints'"):
        Stack([Grid()], constraint=[])


def test_other_bad_input():
    env = Stack([Grid(), Choice()])
    mask = env.get_mask_invalid_actions_forward()
    for call, message in [
        (lambda: Stack([]), "at least one stage"),
        (lambda: Grid(length=1), "length is 1"),
        (lambda: Choice(options_available=[4]), "there is no option 4"),
        (lambda: flow.make({"type": "Stack", "subenvs": [{"type": "Gird"}]}), "0: .* .Grid."),
        (lambda: env.set_state(env.source, True), "only at its last stage"),
        (lambda: env.readable2state("Stage 0; [0 0]; 9"), r"stage 1 \(Choice\): there is no"),
        (lambda: env.sample_actions_batch(np.zeros((1, 6)), [mask]), r"must be \(batch, 7\)"),
        (lambda: env.sample_actions_batch(np.zeros((2, 7)), [mask]), "mask has 1 rows"),
        (lambda: env.sample_actions_batch(np.zeros((1, 7))), "needs the masks"),
        (lambda: env.sample_actions_batch(np.full((1, 7), np.nan), [mask]), r"\(Grid\).* NaN"),
        (lambda: env.copy().set_state(env.trajectory_random()[0], True).step_random(), "masked"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


class DeadEnd(Basket):
    def get_mask_invalid_actions_forward(self, state=None, done=None):
        stuck = self._get_state(state)["items"] == {0, 2}
        return super().get_mask_invalid_actions_forward(state, done or stuck)


class BadUndo(Basket):
    def step_backwards(self, action, skip_mask_check=False):
        self.state = {"items": set()}
        return self.state, action, True


class BadMask(Basket):
    def get_mask_invalid_actions_backward(self, state=None, done=None):
        return [False, *super().get_mask_invalid_actions_backward(state, done)[1:]]


class BadText(Basket):
    def readable2state(self, readable):
        return {"items": super().readable2state(readable)["items"] - {1}}


class Raises(Basket):
    def states2policy(self, states):
        return [[1 / (2 - len(state["items"]))] for state in states]


@pytest.mark.parametrize(
    ("broken", "fault", "steps", "words"),
    [
        (DeadEnd, "dead_end", 2, "every action is masked"),
        (BadUndo, "undo", 2, "not where it began"),
        (BadMask, "parents", 1, "no parent is listed"),
        (BadText, "text", 1, "reads back as another state"),
        (Raises, "encoding", 2, "ZeroDivisionError"),
    ],
)
def test_check_catches_faults_in_python(broken, fault, steps, words):
    env = Stack([Constant([0]), broken()])
    report = flow.check(env)
    (problem,) = [problem for problem in report.problems if problem.fault == fault]
    assert not report
    assert f"stage 1 ({broken.__name__})" in problem.message
    assert words in problem.message
    assert words in str(report)
    assert len(problem.actions) == 1 + steps
    assert all(env.step(action)[2] for action in problem.actions)


def test_check_catches_a_constraint_that_is_never_lifted():
    class Sticky(Lattice):
        def _apply_constraints_backward(self, action=None, state=None):
            pass

    assert "leaves stage 1 (ContinuousCube) restricted" in str(flow.check(Sticky(), trajectories=5))


def test_a_registered_class_can_be_named_in_a_spec(tmp_path):
    flow.register(Basket)
    path = tmp_path / "spec.yaml"
    path.write_text("env: {type: Stack, subenvs: [{type: Basket, limit: 1}, Choice]}\n")
    assert flow.check(path).states == 4 + 4 * 7
