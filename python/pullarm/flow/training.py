"""Training a sampler."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from pullarm._native import (
    Observer,
    Path,
    Progress,
    check,
    encode,
    ffi,
    from_value,
    lib,
    own,
    to_value,
)
from pullarm.flow._loss import loss_callback
from pullarm.flow._objects import data_texts
from pullarm.flow._policy import TorchPolicy
from pullarm.flow._problem import modules_of, prepare, shaped
from pullarm.flow._rewards import Reward
from pullarm.flow._states import State
from pullarm.flow.base import GFlowNetEnv
from pullarm.flow.checking import check_hooks_in_sets
from pullarm.flow.sampler import Sampler
from pullarm.flow.specs import Spec


def train(
    env: GFlowNetEnv | Spec,
    reward: Reward | None = None,
    *,
    data: Path | Iterable[State | str] | None = None,
    init: Sampler | Path | None = None,
    policy: Any = None,
    backward_policy: Any = None,
    state_flow: Any = None,
    device: Any = None,
    out: Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Sampler:
    """Trains a sampler to draw each object in proportion to its reward.

    `env` is an environment, a preset's name, a YAML file or a spec. `reward` is a name such as
    "hypergrid", a spec, a data frame, or a function from `env.states2proxy(states)` to one reward
    per state. With `input="state"` it is given the states instead, and with `"text"` their names.
    `options` are those of `pullarm list train`, or a function's `transform`, `alpha` and `beta`;
    with a spec, any key that `--set` takes.

    `data` holds objects to learn from, as states or texts, or is a file of their texts. `init` is a
    sampler of the same environment, or a saved one, whose weights training starts from.

    `policy` is a torch module from (n, policy_input_dim) to (n, policy_output_dim), which is
    trained in place on `device`: a GPU if there is one. `backward_policy` is another, and otherwise
    that is uniform. `state_flow` gives (n, 1), for a loss that has flows. Either may be True for
    more outputs of the one network, in that order. `loss` may be a function from `Trajectories` to
    a tensor.

    With `out`, a checkpoint is kept in that folder. The same call resumes from it, and one with
    more `trajectories` trains on.
    """
    reward, modules = shaped(reward, options), modules_of(policy, backward_policy, state_flow)
    _refuse_unused(modules, options | {"device": device, "init": init})
    loss = options.pop("loss") if callable(options.get("loss")) else None
    rules, spec = prepare(env, reward, options)
    check_hooks_in_sets(rules.env)
    training = spec["train"]
    if data is not None:
        training["data"] = data_texts(rules.env, data)
    if loss is not None:
        flows = state_flow is not None and state_flow is not False
        training |= {"loss": "function", "loss_function": loss_callback(loss), "state_flow": flows}
    if modules:
        training["policy"] = TorchPolicy(rules.env, modules, device).callback
        training["backward"] = "learned" if "backward_policy" in modules else "uniform"

    folder = ffi.NULL if out is None else encode(out, "out")
    results, handle = ffi.new("pullarm_value **"), ffi.new("pullarm_flow_sampler **")
    with ExitStack() as cleanup:
        if isinstance(init, Sampler):
            training["init"] = cleanup.enter_context(tempfile.TemporaryDirectory())
            init.save(training["init"])
        elif init is not None:
            training["init"] = init
        value = to_value(spec, "the spec")
        with rules, rules.building(), Observer(progress) as observer:
            check(lib.pullarm_flow_train(value, folder, observer, results, handle))
            owned = own(handle[0], lib.pullarm_flow_sampler_destroy, value)
            sampler = Sampler(owned, rules, {"env": env, "reward": reward, **modules})
            sampler.results = from_value(own(results[0], lib.pullarm_value_destroy))
    return sampler


def _refuse_unused(modules: dict[str, Any], options: dict[str, Any]) -> None:
    if not modules:
        if str(options["device"] or "cpu") != "cpu":
            raise ValueError("device is for a policy= of your own; the built-in one uses the CPU")
    elif options["init"] is not None:
        raise TypeError("a policy= keeps its weights, so pass it again with anneal=0, and no init")
    elif "hidden" in options:
        raise TypeError("hidden is for the built-in network, and a policy= takes its place")
    elif options.get("backward") == "learned" and "backward_policy" not in modules:
        raise TypeError("with a policy of your own, give the backward one as backward_policy=")
