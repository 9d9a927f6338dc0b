"""Environments as users write them, for the tests of pullarm.flow."""

import runpy
from pathlib import Path

from pullarm import flow

EXAMPLES = Path(__file__).parent.parent.parent / "examples"


def example(name):
    """What an example defines."""
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


class Basket(flow.GFlowNetEnv):
    """At most `limit` of three items. Its states are dicts that hold a set."""

    def __init__(self, limit=3, **kwargs):
        self.limit = limit
        self.source = {"items": set()}
        self.eos = (-1, 0)
        super().__init__(**kwargs)

    def get_action_space(self):
        return [(item, 1) for item in range(3)] + [self.eos]

    def get_mask_invalid_actions_forward(self, state=None, done=None):
        items, done = self._get_state(state)["items"], self._get_done(done)
        return [done or item in items or len(items) >= self.limit for item in range(3)] + [done]

    def get_parents(self, state=None, done=None, action=None):
        state = self._get_state(state)
        if self._get_done(done):
            return [state], [self.eos]
        items = sorted(state["items"])
        return [{"items": state["items"] - {i}} for i in items], [(i, 1) for i in items]

    def step(self, action, skip_mask_check=False):
        allowed, self.state, action = self._pre_step(action, skip_mask_check=skip_mask_check)
        if allowed and action == self.eos:
            self.done = True
        elif allowed:
            self.state["items"].add(action[0])
        self.n_actions += allowed
        return self.state, action, allowed

    def states2policy(self, states):
        return [[item in state["items"] for item in range(3)] for state in states]

    def state2readable(self, state=None):
        return "{" + "; ".join(map(str, sorted(self._get_state(state)["items"]))) + "}"

    def readable2state(self, readable):
        assert readable[0] + readable[-1] == "{}"
        return {"items": {int(item) for item in readable[1:-1].split(";") if item}}


class Shop(flow.Stack):
    """The first Choice limits the Basket and the second Choice, and is written into a Constant."""

    def __init__(self):
        inner = flow.Stack([flow.Constant([0]), flow.Choice()])
        super().__init__([flow.Choice(), Basket(), inner])

    def _check_has_constraints(self):
        return True

    def _apply_constraints_forward(self, action=None, state=None):
        if self._do_constraints_for_subenv(state, 0, action, False):
            (size,) = self._get_substate(state, 0)
            self.subenvs[1].limit = size
            self.subenvs[2].subenvs[1].set_available_options(range(1, size + 1))
            self._set_substate(2, state[2] | {0: [10 * size]}, state)

    def _apply_constraints_backward(self, action=None, state=None):
        if self._do_constraints_for_subenv(state, 0, action, True):
            self.subenvs[1].limit = 3
            self.subenvs[2].subenvs[1].set_available_options([1, 2, 3])
            self.subenvs[2].subenvs[0].set_state([0])
