"""The built-in environments that are not made of others."""

from __future__ import annotations

import functools
import operator
import string
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pullarm._arrays import Tensor, as_array, to_numpy
from pullarm.flow._engine import Engine
from pullarm.flow._states import State
from pullarm.flow.builtin import BuiltinEnv


class Grid(BuiltinEnv):
    """A walk on a hypergrid that may stop at any cell. A state is `n_dim` integers.

    Its proxy, which a reward reads, spreads the cells from `cell_min` to `cell_max`.
    """

    _type = "Grid"
    n_dim: int
    length: int
    cell_min: float
    cell_max: float

    def __init__(
        self,
        n_dim: int = 2,
        length: int = 3,
        max_increment: int = 1,
        max_dim_per_action: int = 1,
        cell_min: float = -1,
        cell_max: float = 1,
        **kwargs: Any,
    ) -> None:
        options = {
            "n_dim": n_dim,
            "length": length,
            "max_increment": max_increment,
            "max_dim_per_action": n_dim if max_dim_per_action == -1 else max_dim_per_action,
            "cell_min": cell_min,
            "cell_max": cell_max,
        }
        super().__init__(options, **kwargs)

    @property
    def cells(self) -> Tensor:
        """The proxy value of each cell along a coordinate."""
        return np.linspace(self.cell_min, self.cell_max, self.length)

    def _uniform_objects(self, count: int, rng: np.random.Generator) -> list[State]:
        if self._overrides("get_mask_invalid_actions_forward"):
            return super()._uniform_objects(count, rng)
        return rng.integers(self.length, size=(count, self.n_dim)).tolist()  # type: ignore[no-any-return]


class _Named(BuiltinEnv):
    """Picks among names, numbered from 1, of which only some may be available."""

    _restrictions = ("_available", "_flags")
    _noun: str
    _names: list[str]

    def _set_available(self, available: Iterable[int | str] | None) -> None:
        count = len(self._names)
        numbers = tuple(range(1, count + 1) if available is None else map(self._number, available))
        kept = set(numbers)
        self._available = numbers
        self._flags = [number not in kept for number in range(1, count + 1)]

    def _number(self, item: Any) -> int:
        if isinstance(item, str) and item in self._names:
            return self._names.index(item) + 1
        if hasattr(item, "__index__") and 1 <= operator.index(item) <= len(self._names):
            return operator.index(item)
        raise ValueError(
            f"{type(self).__name__}: there is no {self._noun} {item!r}; give a name, or a number "
            f"from 1 to {len(self._names)}"
        )

    def _excluded(self) -> list[bool]:
        return self._flags

    def _current_options(self) -> dict[str, Any]:
        available = self._available if any(self._flags) else None
        return self._options | {
            f"{self._noun}s": self._names,
            f"{self._noun}s_available": available,
        }


class Choice(_Named):
    """One pick among options. The state is `[k]`, from 1, and `[0]` before the pick.

    Its proxy, which a reward reads, is `[k]` as a float.
    """

    _type = "Choice"
    _noun = "option"
    options: list[Any]
    n_options: int

    def __init__(
        self,
        options: Iterable[Any] | None = None,
        n_options: int = 3,
        source_readable: str = "<source>",
        options_available: Iterable[int | str] | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(options, int):
            raise TypeError(
                f"Choice: options is a list of names; for a count, use n_options={options}"
            )
        if options is None and not 1 <= n_options < 10**6:
            raise ValueError(f"Choice: n_options is {n_options}; it must be from 1 to 999999")
        listed = [str(i + 1) for i in range(n_options)] if options is None else list(options)
        self._names = list(map(str, listed))
        self._set_available(options_available)
        fixed = {"options": listed, "n_options": len(listed), "source_readable": source_readable}
        super().__init__(fixed, **kwargs)

    @property
    def options_available(self) -> tuple[int, ...]:
        return self._available

    @options_available.setter
    def options_available(self, options: Iterable[int | str] | None) -> None:
        self._set_available(options)

    @property
    def options_indices(self) -> set[int]:
        return set(range(1, self.n_options + 1))

    def set_available_options(self, options: Iterable[int | str] | None) -> None:
        """Allows only these, by number or by name; None allows all."""
        self._set_available(options)


class _Word(_Named):
    _noun = "letter"
    letters: list[str]

    @property
    def n_letters(self) -> int:
        return len(self._names)

    @property
    def letters_available(self) -> tuple[int, ...]:
        return self._available

    @letters_available.setter
    def letters_available(self, letters: Iterable[int | str] | None) -> None:
        self._set_available(letters)

    def set_available_letters(self, letters: Iterable[int | str] | None) -> None:
        """Allows only these, by number or by name; None allows all."""
        self._set_available(letters)

    def _adopt(self, state: State) -> State:
        word = [letter for letter in state if letter]
        return word + [0] * (self._width - len(word))

    def _lengths(self) -> range:
        return range(self._width + 1)

    def _uniform_objects(self, count: int, rng: np.random.Generator) -> list[State]:
        if self._overrides("get_mask_invalid_actions_forward"):
            return super()._uniform_objects(count, rng)
        lengths, available = np.array(self._lengths()), sorted(set(self._available))
        shares = float(len(available)) ** (lengths - lengths[-1])
        drawn = rng.choice(lengths, (count, 1), p=shares / shares.sum())
        letters = rng.choice(available, (count, self._width))
        return (letters * (np.arange(self._width) < drawn)).tolist()  # type: ignore[no-any-return]


class Scrabble(_Word):
    """A word, spelled letter by letter. The state is the letters' numbers, then zeros.

    Its proxy, which a reward reads, is those numbers as floats.
    """

    _type = "Scrabble"
    max_length: int

    def __init__(
        self,
        letters: Iterable[str] | None = None,
        max_length: int = 7,
        pad_token: str = "0",
        *,
        letters_available: Iterable[int | str] | None = None,
        **kwargs: Any,
    ) -> None:
        self._names = list(map(str, string.ascii_uppercase if letters is None else letters))
        self._set_available(letters_available)
        fixed = {"letters": self._names, "max_length": max_length, "pad_token": pad_token}
        super().__init__(fixed, **kwargs)


class Sequence(_Word):
    """A string of `length` letters, or of `min_length` (1) to `max_length`. The state is the
    letters' numbers, then zeros. With `grow="both"`, an action is `(letter, 0)` or, on the left,
    `(letter, 1)`.

    Its proxy, which a reward reads, is the state as floats.
    """

    _type = "Sequence"
    length: int | None
    min_length: int | None
    max_length: int | None
    grow: str

    def __init__(
        self,
        letters: Iterable[str],
        length: int | None = None,
        grow: str = "right",
        *,
        min_length: int | None = None,
        max_length: int | None = None,
        letters_available: Iterable[int | str] | None = None,
        **kwargs: Any,
    ) -> None:
        self._names = list(map(str, letters))
        self._set_available(letters_available)
        bounds = {"length": length, "min_length": min_length, "max_length": max_length}
        super().__init__({"letters": self._names, "grow": grow, **bounds}, **kwargs)

    def _excluded(self) -> list[bool]:
        return self._flags * (2 if self.grow == "both" else 1)

    def _lengths(self) -> range:
        return range(
            self.length or (1 if self.min_length is None else self.min_length), self._width + 1
        )


class Constant(BuiltinEnv):
    """Numbers that no action changes. A constraint may change them, through `set_state`."""

    _type = "Constant"

    def __init__(self, state: Any, **kwargs: Any) -> None:
        self._value = list(state.tolist() if hasattr(state, "tolist") else state)
        super().__init__({}, **kwargs)

    def _current_options(self) -> dict[str, Any]:
        return {"state": self._value}

    def _from_numbers(self, numbers: list[float]) -> State:
        pairs = zip(numbers, self._value, strict=True)
        return [
            x if isinstance(first, float) or not x.is_integer() else int(x) for x, first in pairs
        ]

    def _place(self, state: State, done: bool, derive: bool = False) -> None:
        # Until its turn has passed, its value is for the hooks to give.
        super()._place(self.state if derive and not done else state, done)


class Tetris(BuiltinEnv):
    """Tetrominoes dropped onto a board. The state is an array of (height, width) labels.

    Its proxy, which a reward reads, is the board as zeros and ones.
    """

    _type = "Tetris"
    width: int
    height: int

    def __init__(
        self,
        width: int = 10,
        height: int = 20,
        pieces: Iterable[str] = ("I", "J", "L", "O", "S", "T", "Z"),
        rotations: Iterable[int] = (0, 90, 180, 270),
        allow_redundant_rotations: bool = False,
        allow_eos_before_full: bool = False,
        **kwargs: Any,
    ) -> None:
        options = {
            "width": width,
            "height": height,
            "pieces": list(pieces),
            "rotations": list(rotations),
            "allow_redundant_rotations": allow_redundant_rotations,
            "allow_eos_before_full": allow_eos_before_full,
        }
        super().__init__(options, **kwargs)

    def _shape_proxies(self, rows: Any) -> Any:
        return rows.reshape(-1, self.height, self.width)

    def _to_numbers(self, state: State) -> list[float]:
        board = to_numpy(state, "the state")
        if board.shape != (self.height, self.width):
            raise ValueError(
                f"the board has shape {board.shape}; it must be ({self.height}, {self.width})"
            )
        return board.ravel().tolist()

    def _from_numbers(self, numbers: list[float]) -> State:
        return np.array(numbers, np.int16).reshape(self.height, self.width)


_DISTRIBUTION = {
    "beta_weights": 1.0,
    "beta_alpha": 10.0,
    "beta_beta": 10.0,
    "bernoulli_bts_prob": 0.1,
    "bernoulli_eos_prob": 0.1,
}


class ContinuousCube(BuiltinEnv):
    """A point in the unit cube: a jump from the source, then increments of at least `min_incr`.

    The state is `n_dim` floats, all -1 at the source. An action is the increments and a flag, which
    is 1 for the jump. Its proxy, which a reward reads, is 2x - 1: a point in [-1, 1], where an
    ignored dimension is -1.
    """

    _type = "ContinuousCube"
    _restrictions = ("_ignored",)
    n_dim: int
    min_incr: float

    def __init__(
        self,
        *,
        n_dim: int = 2,
        min_incr: float = 0.1,
        n_comp: int = 1,
        beta_params_min: float = 1.0,
        beta_params_max: float = 100.0,
        epsilon: float = 1e-6,
        kappa: float = 1e-3,
        ignored_dims: Iterable[bool] | None = None,
        fixed_distr_params: Mapping[str, float] | None = None,
        random_distr_params: Mapping[str, float] | None = None,
        **kwargs: Any,
    ) -> None:
        self._ignored: Any = ignored_dims if ignored_dims is None else _flags(ignored_dims)
        options = {
            "n_dim": n_dim,
            "min_incr": min_incr,
            "n_comp": n_comp,
            "beta_params_min": beta_params_min,
            "beta_params_max": beta_params_max,
            "epsilon": epsilon,
            "kappa": kappa,
            "fixed_distr_params": _DISTRIBUTION | dict(fixed_distr_params or {}),
            "random_distr_params": _DISTRIBUTION | dict(random_distr_params or {}),
        }
        super().__init__(options, **kwargs)

    @property
    def ignored_dims(self) -> list[bool]:
        """A flag for each coordinate; a flagged one stays at 0. Assign None to clear them all."""
        return self._ignored  # type: ignore[no-any-return]

    @ignored_dims.setter
    def ignored_dims(self, flags: Iterable[bool] | None) -> None:
        ignored = [False] * self.n_dim if flags is None else _flags(flags)
        self._check_length(ignored)
        self._ignored = ignored

    def _check_length(self, ignored: list[bool]) -> None:
        if len(ignored) != self.n_dim:
            raise ValueError(f"{type(self).__name__}: ignored_dims must be {self.n_dim} flags")

    def _built(self, engine: Engine) -> None:
        self.ignored_dims = self._ignored

    def _excluded(self) -> list[bool]:
        if self._ignored is None:
            return []
        self._check_length(self._ignored)  # the list may have been changed in place
        return list(map(bool, self._ignored))

    def _current_options(self) -> dict[str, Any]:
        return self._options | {"ignored_dims": self._excluded() or None}

    def get_policy_output(self, params: Any = None) -> Tensor:
        options = self._options | ({} if params is None else {"fixed_distr_params": params})
        kwargs = {"device": self.device, "float_precision": self.float_precision}
        return ContinuousCube(**options, **kwargs).fixed_policy_output

    def _uniform_objects(self, count: int, rng: np.random.Generator) -> list[State]:
        return (rng.random((count, self.n_dim)) * np.logical_not(self._ignored)).tolist()  # type: ignore[no-any-return]

    def _from_numbers(self, numbers: list[float]) -> State:
        return [-1] * self.n_dim if numbers[0] < 0 else numbers


def _flags(flags: Any) -> list[bool]:
    if isinstance(flags, set | frozenset):
        raise TypeError("ignored_dims is a list with a flag for each dimension, not a set")
    listed = flags if hasattr(flags, "tolist") else list(flags)
    return as_array(listed, np.bool_, "ignored_dims", 1).tolist()  # type: ignore[no-any-return]


@functools.cache
def engine_leaf(name: str) -> type[BuiltinEnv]:
    """A class for a leaf of the engine's that has none written here. Its state is its numbers."""
    return type(name, (BuiltinEnv,), {"_type": name})
