"""A policy to put in a service."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from datetime import date, datetime
from numbers import Real
from typing import Any

import numpy as np

from pullarm import custom
from pullarm._arrays import Array, Tensor, as_array, as_count, is_torch, pointer, to_numpy, view
from pullarm._batch import Batch
from pullarm._components import options_of
from pullarm._contexts import Contexts
from pullarm._eligible import as_mask
from pullarm._forks import fork_safe_lock
from pullarm._frames import (
    Table,
    as_arrow,
    is_files,
    is_frame,
    spell,
    struct_of,
    take_items,
    with_places,
)
from pullarm._namespaces import FeatureNames
from pullarm._native import (
    Observer,
    Path,
    Pointer,
    check,
    create,
    decode,
    encode,
    fail,
    fetch_bytes,
    fetch_value,
    ffi,
    lib,
    new_struct,
    own,
    to_value,
)
from pullarm._records import Encoder, add_items, by_name, feature_names, is_records
from pullarm._stored import frame, unframe

__all__ = ["Policy"]

_FLOATS = frozenset({np.dtype(np.float32), np.dtype(np.float64)})
_NUMBERS = frozenset({int, float, bool, np.float32, np.float64, np.int64, np.bool_})


class Policy:
    """Chooses among arms, and learns from what a choice paid.

        policy = Policy("lin_ts", n_arms=3, scale="standard")
        arm = policy.choose(features)
        policy.learn(features, arm, reward)

    `name` is one that `pullarm list` shows, a regressor, or a class (see `pullarm.custom`).

    A call takes one context or a batch, described by these arguments:

    - `context`: features that all arms share, [d] or [n][d], dense or a SciPy sparse matrix
    - `per_arm`: a row for each arm, [K][d] or [n][K][d]; K may change from call to call
    - `product`: with both, score their outer product rather than one followed by the other
    - `arm_ids`: [K], which of the policy's arms each position offers

    Arms are positions, from 0. The first call fixes the widths. Without `per_arm` the number of
    arms comes from the option `n_arms`, or else the first `eligible`. Threads may share a policy;
    their calls take turns. Features that come in a data frame go by their names from then on. If
    the first do, `scale` is "standard" unless it was given, as for any table.

    Without the option `seed` it draws afresh, as does any that is loaded, unpickled or forked.

    A policy saved from a table also takes raw rows as `context`: a mapping from column names to
    values, a list of them, a pandas row, or a table of pandas, polars or Arrow. Arms then go by
    their names, `arm_names`. So does one from a Vowpal Wabbit log, whose mappings may be nested as
    in its JSON. If that log's actions had features, `per_arm` may be a list of such mappings, and
    the arms are then its positions.

    To start such a policy untrained, give `like`, a table of rows such as it will meet, and either
    `arm_names` or `items`, a table whose first column names the arms and whose others describe
    them. A table's options, such as `types`, are keywords too.
    """

    def __init__(
        self,
        name: Any,
        /,
        *,
        like: Any = None,
        arm_names: Iterable[object] | None = None,
        items: Any = None,
        **options: object,
    ) -> None:
        name, given = custom.adapted(name, options)
        options = dict(given)
        if callable(name):
            name = custom.register(name)
        known = custom.registered(name)
        table = {"like": like, "arm_names": arm_names, "items": items}
        table = {key: value for key, value in table.items() if value is not None}
        if known:  # a class's own parameter of such a name goes to it
            options |= {key: table.pop(key) for key in known.listed if key in table}
        if table:
            table |= {key: options.pop(key) for key in options_of("table", "dataset") & {*options}}
        options = custom.options_for(name, options)
        self._adopt(lib.pullarm_policy_create, encode(name, "name"), to_value(options))
        self._scale_is_open = not (known or {"scale", "layers"} & options.keys())
        if table:
            self._prepare(**table)

    def _prepare(self, like: Any = None, **options: Any) -> None:
        if "arm_names" in options:
            options["arm_names"] = [spell(each) for each in options["arm_names"]]
        items, rows = take_items(options), None
        if is_frame(like):
            options = with_places(like, options)
            rows = Table(as_arrow(like, as_text=options.get("types", ())), "like")
        elif like is None or is_files(like):
            options["like"] = like
        else:
            raise TypeError(f"like must be files or a data frame, not {type(like).__name__}")
        if self._scale_is_open:
            check(self._call(lib.pullarm_policy_standardize))
        with Observer() as observer:
            arguments = struct_of(rows), struct_of(items), to_value(options), observer
            check(self._call(lib.pullarm_policy_prepare, *arguments))
        self._take_stock()

    def _adopt(self, make: Callable[..., int], *arguments: object) -> None:
        self._handle = create("pullarm_policy", make, *arguments)
        self._lock = fork_safe_lock()
        self._resumes = False  # when it is unpickled
        self._busy = False
        self._take_stock()

    def _take_stock(self) -> None:
        self._scale_is_open = False
        self._shortcut: _Shortcut | None = None
        facts = self._describe()
        self.name: str = facts["name"]
        self._k: int = facts["options"]["k"]
        self._arms: int = facts["arms"]
        self._custom = custom.registered(self.name)
        self._tabular = "encoding" in facts
        self._columnless = (
            self._tabular
            and not facts["shared_width"]
            and not self.columns
            and not facts["encoding"]["numbered"]
        )
        self._encoder = Encoder()
        self._sparse = FeatureNames(facts) if FeatureNames.are_in(facts) else None
        self._ids: dict[str, int] = {}
        self._feature_names: dict[str, list[str]] = facts.get("feature_names", {})

    def _call(self, function: Callable[..., int], *arguments: object) -> int:
        """`function(handle, *arguments)`, with the handle to itself."""
        with self._lock:
            if self._busy:
                raise RuntimeError("a policy cannot be used from within one of its own methods")
            try:
                self._busy = True
                return function(self._handle, *arguments)
            finally:
                self._busy = False

    def _describe(self) -> dict[str, Any]:
        facts: dict[str, Any] = fetch_value(self._call, lib.pullarm_policy_describe)
        return facts

    @property
    def options(self) -> dict[str, Any]:
        """Every option, defaults included."""
        return dict(self._describe()["options"])

    @property
    def n_arms(self) -> int:
        """Arms so far, retired ones included; 0 while unknown."""
        return int(self._describe()["arms"])

    @property
    def retired(self) -> list[int]:
        return list(self._describe()["retired"])

    @property
    def observations(self) -> int:
        """Rewards learned so far."""
        return int(self._describe()["observations"])

    @property
    def columns(self) -> dict[str, str]:
        """The type of each column that a raw row must have; empty without a table."""
        columns = self._describe().get("encoding", {}).get("columns", [])
        return {each["name"]: each["type"] for each in columns}

    @property
    def arm_names(self) -> list[str]:
        """Every arm's name, by id; empty without a table."""
        return list(self._describe().get("encoding", {}).get("arms", []))

    @property
    def unseen(self) -> dict[str, int]:
        """For each column, the values that were none of its categories, in all calls so far."""
        return dict(self._encoder.unseen)

    @property
    def notes(self) -> list[str]:
        """What the job that saved it had to say, such as that a column gives the label away."""
        return list(self._describe().get("notes", []))

    def _arm_name(self, arm: int) -> str:
        with self._lock:
            return decode(lib.pullarm_policy_arm_name(self._handle, arm))

    def _arm_id(self, name: object) -> int:
        arm = ffi.new("uint32_t *")
        check(self._call(lib.pullarm_policy_find_arm, encode(spell(name), "arm"), arm))
        return int(arm[0])

    def _ids_by_name(self) -> dict[str, int]:
        with self._lock:
            for arm in range(len(self._ids), self._arms):
                self._ids[self._arm_name(arm)] = arm
            return self._ids

    def __repr__(self) -> str:
        return f"<Policy {self.name}: {self.n_arms} arms, {self.observations:,} observations>"

    def choose(
        self,
        context: Tensor = None,
        *,
        per_arm: Tensor = None,
        product: bool = False,
        arm_ids: Tensor = None,
        eligible: Tensor = None,
        k: int | None = None,
        return_probabilities: bool = False,
        explore: bool = True,
        return_propensities: bool = False,
        jobs: int = 1,
    ) -> Any:
        """The arm to play: an int, or [n] for a batch. Learns nothing.

        `eligible`, [K] or [n][K], is true for the arms allowed. Arms that have names may be listed
        instead, or marked under them. With `k`, or the option `k` above 1, the result is a page of
        k different arms, first slot first: [k] or [n][k]. `return_propensities` adds each chosen
        arm's chance of being in its slot, which is what to log. `return_probabilities` adds, before
        that, every arm's chance of being chosen at all.
        `explore=False` takes the best guess, the arm that `predict` ranks first. `jobs` threads
        share a large batch, with the same results.
        """
        shortcut = self._shortcut
        if (
            shortcut is not None
            and explore
            and per_arm is arm_ids is eligible is k is None
            and not (product or return_probabilities or return_propensities)
            and type(context) is np.ndarray
            and context.shape == shortcut.shape
            and context.dtype in _FLOATS
        ):
            with self._lock:
                shortcut.features[:] = context
                if status := shortcut.choose(self._handle, shortcut.contexts, shortcut.choices):
                    fail(status, shared="context")
                return shortcut.arm[0]

        if (
            context is arm_ids is eligible is k is None
            and explore
            and not (product or return_probabilities or return_propensities)
            and type(per_arm) is np.ndarray
            and per_arm.ndim == 2
            and per_arm.size
            and self._k == 1
            and self._arms
        ):
            return self._choose_row(as_array(per_arm, np.float32, "per_arm"))

        batch = self._batch(context, per_arm, product, arm_ids, eligible)
        size = self._size(k, batch)
        arms = np.empty((batch.count, size), np.uint32)
        chances = np.empty((batch.count, batch.arms)) if return_probabilities else None
        propensities = np.empty(arms.shape) if return_propensities else None
        out = new_struct(
            "pullarm_choices",
            arms=pointer(arms),
            k=size,
            probabilities=pointer(chances),
            greedy=not explore,
            propensities=pointer(propensities),
            jobs=as_count(jobs, "jobs"),
        )
        self._apply(lib.pullarm_policy_choose, batch, out)
        slots = 0 if k is None and size == 1 else slice(None)
        chosen = batch.answer(arms[:, slots].astype(np.int64))
        if batch.named:
            chosen = np.frompyfunc(self._arm_name, 1, 1)(chosen)
        extras = [] if chances is None else [batch.answer(chances)]
        extras += [] if propensities is None else [batch.answer(propensities[:, slots])]
        return (chosen, *extras) if extras else chosen

    def _choose_row(self, rows: Array) -> int:
        """`choose` among one context's rows, with none of a batch's bookkeeping."""
        contexts, arm = Contexts.per_arm(rows[None]), ffi.new("uint32_t *")
        out = new_struct("pullarm_choices", arms=arm)
        check(self._call(lib.pullarm_policy_choose, contexts.struct, out))
        return int(arm[0])

    def probabilities(
        self,
        context: Tensor = None,
        *,
        per_arm: Tensor = None,
        product: bool = False,
        arm_ids: Tensor = None,
        eligible: Tensor = None,
        k: int | None = None,
        by_slot: bool = False,
        jobs: int = 1,
    ) -> Tensor:
        """Each arm's chance of being in the next choice: [K] or [n][K]. Changes nothing.

        With `by_slot`, its chance in each slot: [k][K] or [n][k][K].
        """
        batch = self._batch(context, per_arm, product, arm_ids, eligible)
        size = self._size(k, batch)
        chances = np.empty((batch.count, *[size] * by_slot, batch.arms))
        field = "slot_probabilities" if by_slot else "probabilities"
        out = new_struct(
            "pullarm_choices", k=size, jobs=as_count(jobs, "jobs"), **{field: pointer(chances)}
        )
        self._apply(lib.pullarm_policy_choose, batch, out)
        return batch.answer(chances)

    def predict(
        self,
        context: Tensor = None,
        *,
        per_arm: Tensor = None,
        product: bool = False,
        arm_ids: Tensor = None,
        eligible: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        """Each arm's expected reward and the deviation of that estimate, both [K] or [n][K].

        They are in the rewards' units, and cover arms that are not eligible too. The deviation is
        the doubt about the mean, without the noise of a single reward. Changes nothing.
        """
        batch = self._batch(context, per_arm, product, arm_ids, eligible)
        means, deviations = np.empty((2, batch.count, batch.arms))
        self._apply(lib.pullarm_policy_predict, batch, pointer(means), pointer(deviations))
        return batch.answer(means), batch.answer(deviations)

    def learn(
        self,
        context: Tensor,
        arm: Tensor,
        reward: Tensor,
        *,
        per_arm: Tensor = None,
        product: bool = False,
        arm_ids: Tensor = None,
        propensity: Tensor = None,
        weight: Tensor = None,
        time: Tensor = None,
        slot: Tensor = None,
    ) -> None:
        """Takes in what `arm` paid, at any time and with or without an earlier choice.

        `arm` has the shape that `choose` returns. `reward`, `propensity` (the chance that the arm
        had of being played) and `weight` (how many observations it stands for) have that shape
        too; the last two may also be single numbers. `context` is None if there is none.

        A batch may be in any order. If its rows are spread over time, give each its `time`, as
        numbers or dates, and a policy that follows drift counts the later ones for more.

        k arms for one context are a page, first slot first, and the policy learns what each slot
        does to the reward. `slot`, counted from 0, gives the slots of arms that come singly or in
        another order.
        """
        shortcut = self._shortcut
        if (
            shortcut is not None
            and per_arm is arm_ids is propensity is weight is time is slot is None
            and not product
            and type(context) is np.ndarray
            and context.shape == shortcut.shape
            and context.dtype in _FLOATS
            and type(arm) is int
            and 0 <= arm < self._arms
            and type(reward) in _NUMBERS
        ):
            with self._lock:
                shortcut.features[:] = context
                shortcut.arm[0] = arm
                shortcut.reward[0] = reward
                if status := shortcut.learn(self._handle, shortcut.contexts, shortcut.feedback):
                    fail(status, shared="context")
                return

        if context is None and self._columnless:
            context = {} if np.ndim(arm) <= (self._k > 1) else [{}] * len(arm)
        if is_records(context, self._tabular) and per_arm is None:
            arm = np.vectorize(self._arm_id, otypes=[np.int64])(np.asarray(arm, object))
        arms = as_array(arm, np.uint32, "arm")
        batch = self._batch(context, per_arm, product, arm_ids, None, arms)
        leading = () if batch.single else (batch.count,)
        if arms.shape[: len(leading)] != leading or arms.ndim > len(leading) + 1:
            wanted = "one arm, or k" if batch.single else f"({batch.count},) or ({batch.count}, k)"
            raise ValueError(f"arm has shape {arms.shape}; it must be {wanted}")
        if arms.size == 0:
            return
        feedback = new_struct(
            "pullarm_feedback",
            arms=batch.keep(arms),
            k=arms.size // batch.count,
            rewards=batch.keep(_per_choice(reward, arms, "reward")),
        )
        if propensity is not None:
            feedback.propensities = batch.keep(_per_choice(propensity, arms, "propensity"))
        if weight is not None:
            feedback.weights = batch.keep(_per_choice(weight, arms, "weight"))
        if time is not None:
            feedback.times = batch.keep(_times(time, arms))
        if slot is None and feedback.k > 1:
            slot = np.broadcast_to(np.arange(feedback.k), arms.shape)
        if slot is not None:
            slots = as_array(_per_choice(slot, arms, "slot"), np.uint32, "slot")
            feedback.slots = batch.keep(slots)
        self._apply(lib.pullarm_policy_learn, batch, feedback)

    def add_arms(self, count: int = 1) -> range:
        """Adds arms that know nothing yet, and returns their ids."""
        with self._lock:
            check(self._call(lib.pullarm_policy_add_arms, as_count(count, "count", least=0)))
            self._arms, self._shortcut = self.n_arms, None
            return range(self._arms - count, self._arms)

    def add_named_arm(self, name: str) -> int:
        """The same for one arm of a policy that was saved from a table."""
        with self._lock:
            check(self._call(lib.pullarm_policy_add_named_arm, encode(name, "name")))
            self._arms, self._shortcut = self.n_arms, None
            return self._arms - 1

    def add_items(self, items: Any) -> None:
        """Adds a table of items, or mappings with its columns, to a policy that has `items`.

        A new item starts from what its features say. A known one takes its new features, and
        returns if it was retired.
        """
        with self._lock:
            try:
                add_items(self._sparse.flatten(items) if self._sparse else items, self._call)
            finally:
                self._arms, self._shortcut = self.n_arms, None

    def retire_arm(self, arm: int | str) -> None:
        """The arm, given by id or by name, keeps its id and is not chosen until it is restored."""
        check(self._call(lib.pullarm_policy_retire_arm, self._id_or_name(arm)))

    def restore_arm(self, arm: int | str) -> None:
        """A retired arm returns, with all that was learned of it."""
        check(self._call(lib.pullarm_policy_restore_arm, self._id_or_name(arm)))

    def _id_or_name(self, arm: int | str) -> int:
        if isinstance(arm, str) and self._tabular:
            return self._arm_id(arm)
        number = as_count(arm, "arm", least=0)
        if self._tabular and self._ids_by_name().get(str(number), number) != number:
            raise ValueError(
                f"arm is {number}, which is the name of one arm and not its id; "
                f'give the name as a string, such as "{number}"'
            )
        return number

    def reseed(self, seed: int | None = None) -> None:
        """Gives later choices another random stream, by default an unpredictable one."""
        seed = int.from_bytes(os.urandom(7), "big") if seed is None else seed
        check(self._call(lib.pullarm_policy_reseed, as_count(seed, "seed", least=0)))

    def resume(self) -> None:
        """Goes back to the random stream that it had before it was loaded, unpickled or forked."""
        check(self._call(lib.pullarm_policy_resume))

    def set_epsilon(self, epsilon: float) -> None:
        """Sets the chance of a uniform choice. Above 0, the log can judge other policies."""
        number = as_array(epsilon, np.float64, "epsilon", ndim=0)
        check(self._call(lib.pullarm_policy_set_epsilon, float(number)))

    def inspect(self, part: str) -> Array:
        """A flat copy of a named part of the model, such as a linear policy's "theta"."""
        numbers, count = ffi.new("double **"), ffi.new("size_t *")
        check(self._call(lib.pullarm_policy_inspect, encode(part, "part"), numbers, count))
        owned = own(numbers[0], lib.pullarm_free)
        return view(owned, np.float64, count[0]).copy()

    def coefficients(self) -> dict[str, Any]:
        """A linear model's coefficients by feature name, and "(intercept)", in the features' units.

        Each is an array with an entry for each arm, or with per-arm rows a single number. Those of
        `auto` and `glm` are of the log odds if rewards are clicks or purchases.
        """
        with self._lock:
            numbers, facts = self.inspect("coefficients"), self._describe()
            names = [each["name"] for each in fetch_value(self._call, lib.pullarm_policy_features)]
        shared, own = names[: facts["shared_width"]], names[facts["shared_width"] :]
        names += [f"{a} * {b}" for a in shared for b in own if facts["product"]] + ["(intercept)"]
        if len(set(names)) < len(names):
            raise ValueError('two features have one name; inspect("coefficients") goes by position')
        columns = numbers.tolist() if own else numbers.reshape(-1, len(names)).T
        return dict(zip(names, columns, strict=True))

    def importances(self) -> dict[str, float]:
        """Each column's share in how the forecasts vary, largest first."""
        with self._lock:
            shares = self.inspect("importances")
            features = fetch_value(self._call, lib.pullarm_policy_features)
        totals: dict[str, float] = {}
        for feature, share in zip(features, shares.tolist(), strict=False):
            totals[feature["column"]] = totals.get(feature["column"], 0) + share
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    def save(self, path: Path) -> None:
        """Writes the file whole or not at all. C and the command read it too."""
        check(self._call(lib.pullarm_policy_save, encode(path, "path")))

    @classmethod
    def load(cls, path: Path, *, resume: bool = False) -> Policy:
        """It draws afresh, or with `resume` continues exactly as the saved one would."""
        encoded = encode(path, "path")
        os.stat(encoded)  # for Python's own FileNotFoundError
        policy = cls.__new__(cls)
        policy._adopt(lib.pullarm_policy_load, encoded)
        if resume:
            policy.resume()
        return policy

    def _to_bytes(self) -> bytes:
        return fetch_bytes(self._call, lib.pullarm_policy_serialize)

    @classmethod
    def _from_bytes(cls, saved: bytes) -> Policy:
        policy = cls.__new__(cls)
        policy._adopt(lib.pullarm_policy_deserialize, saved, len(saved))
        return policy

    def _keep_exact(self) -> None:
        """It resumes, and so will its copies."""
        self._resumes = True
        self.resume()

    def __getstate__(self) -> dict[str, Any]:
        kind = self._custom and (self._custom.factory, self.name)
        flags = {"resumes": self._resumes, "scale_is_open": self._scale_is_open}
        return frame({"saved": self._to_bytes(), "class": kind, **flags})

    def __setstate__(self, stored: dict[str, Any]) -> None:
        state = unframe(stored, "the pickled policy")
        if state["class"]:
            custom.register(*state["class"])
        self._adopt(lib.pullarm_policy_deserialize, state["saved"], len(state["saved"]))
        self._scale_is_open = state.get("scale_is_open", False)
        if state.get("resumes"):
            self._keep_exact()

    def _size(self, k: int | None, batch: Batch) -> int:
        size = self._k if k is None else as_count(k, "k")
        if size > batch.arms:
            raise ValueError(f"k is {size}, but there are only {batch.arms} arms to choose from")
        return size

    def _batch(
        self,
        context: Tensor,
        per_arm: Tensor,
        product: bool,
        arm_ids: Tensor,
        eligible: Tensor,
        played: Array | None = None,
    ) -> Batch:
        if context is None and self._columnless:
            context = {}
        if self._sparse and isinstance(per_arm, list | tuple) and is_records(per_arm, False):
            if arm_ids is not None:
                raise ValueError("actions that are mappings take no arm_ids")
            rows, actions = self._sparse.divide({} if context is None else context, per_arm)
            with self._lock:
                context = self._encoder.encode(rows, self._call)
                per_arm, arm_ids = self._encoder.encode_actions(actions, self._call)
            batch = Batch(context, per_arm, bool(context.shape[1]), arm_ids, eligible, 0, None)
            batch.named = False
            return batch
        if self._tabular and eligible is not None:
            eligible = as_mask(eligible, self._ids_by_name(), self._arm_id)
        if is_records(context, self._tabular):
            if per_arm is not None or arm_ids is not None:
                raise ValueError(
                    "raw rows take no per_arm or arm_ids; restrict arms with eligible="
                )
            with self._lock:
                rows = self._sparse.flatten(context) if self._sparse else context
                context = self._encoder.encode(rows, self._call)
        else:
            context = self._by_name(context, "shared", "context")
            per_arm = self._by_name(per_arm, "per_arm", "per_arm")
        # Feedback without features is a batch if it has more dimensions than one choice has.
        count = len(played) if played is not None and played.ndim > (self._k > 1) else None
        return Batch(context, per_arm, product, arm_ids, eligible, self._arms, count)

    def _by_name(self, data: Tensor, part: str, argument: str) -> Tensor:
        """A frame's numbers in the order of the first frame that the policy took."""
        if data is None or type(data) is np.ndarray or (names := feature_names(data)) is None:
            return data
        with self._lock:
            features = by_name(data, self._feature_names.get(part) or names, argument)
            if not self._feature_names.get(part) and self._describe()[f"{part}_width"] in (
                0,
                len(names),
            ):
                if self._scale_is_open:
                    check(self._call(lib.pullarm_policy_standardize))
                self._feature_names[part] = names
                check(self._call(lib.pullarm_policy_name_features, to_value(self._feature_names)))
        return features

    def _apply(self, function: Callable[..., int], batch: Batch, *out: Pointer) -> None:
        with self._lock:
            if status := self._call(function, batch.struct, *out):
                fail(status, shared="context")
            self._arms = self._arms or self.n_arms
            width = batch.struct.shared.width
            plain = width and not batch.struct.per_arm.width and self._k == 1 and not self._custom
            if plain and self._shortcut is None:
                self._shortcut = _Shortcut(width, self._arms)


class _Shortcut:
    """Structs made once for the commonest call: one dense context, one arm, nothing else.

    Making them anew takes many times longer than a small model's round.
    """

    def __init__(self, width: int, arms: int) -> None:
        self.shape = (width,)
        self.features = np.zeros(width, np.float32)
        self._batch = Contexts.shared(self.features[None], arms)
        self.contexts = self._batch.struct
        self.arm, self.reward = ffi.new("uint32_t[1]"), ffi.new("double[1]")
        self.choices = new_struct("pullarm_choices", arms=self.arm)
        self.feedback = new_struct("pullarm_feedback", arms=self.arm, rewards=self.reward)
        self.choose, self.learn = lib.pullarm_policy_choose, lib.pullarm_policy_learn


def _per_choice(data: Tensor, arms: Array, name: str) -> Array:
    numbers = as_array(data, np.float64, name)
    if numbers.ndim == 0 and (arms.size == 1 or name != "reward"):
        return np.full(arms.shape, numbers)
    if numbers.shape != arms.shape:
        raise ValueError(f"{name} has shape {numbers.shape}, but arm has shape {arms.shape}")
    return numbers


def _times(data: Tensor, arms: Array) -> Array:
    """One for each arm played, from one for each context."""
    times = to_numpy(data, "time") if is_torch(data) else np.asarray(data)
    if times.dtype.kind == "O":
        times = np.vectorize(_seconds, otypes=[np.float64])(times)
    elif times.dtype.kind in "mM":
        times = (times - times.flat[0]) / np.timedelta64(1, "s")
    if times.ndim and times.shape == arms.shape[:-1]:
        times = np.broadcast_to(times[..., None], arms.shape)
    return _per_choice(times, arms, "time")


def _seconds(time: object) -> object:
    if isinstance(time, date):
        return (time if isinstance(time, datetime) else datetime(*time.timetuple()[:3])).timestamp()
    if not isinstance(time, Real):
        raise TypeError(f"time must hold numbers or dates, not {type(time).__name__}")
    return time
