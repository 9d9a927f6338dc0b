"""NeuralUCB's and NeuralTS's model on a torch module: f, and σ = √(λν Σ g²/Z) from its gradient."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pullarm._arrays import Array
from pullarm.torch import _gradients, _modules
from pullarm.torch._gradients import Gradients, Squares
from pullarm.torch._network import Coding, Network, Parts

_MOST_NUMBERS = 1 << 25  # of gradients held at once


class ConfidenceNetwork(Network):
    _z: Tensor | None = None
    _method = "by_layer"  # the quickest that has not failed
    _batches = 0
    _squares: list[Squares] | None = None  # of the last rows scored, if they were few

    @property
    def z(self) -> Tensor:
        """Made on first use, by when lazy layers have their sizes."""
        if self._z is None:
            size = sum(each.numel() for each in _modules.trainable(self.module).values())
            with torch.inference_mode(False):
                self._z = torch.full(
                    [size], self.options["weight_decay"], dtype=torch.float32, device=self.device
                )
        return self._z

    def to(self, device: Any) -> None:
        super().to(device)
        self._z = None if self._z is None else self._z.to(self.device)

    def state(self) -> dict[str, Any]:
        z = None if self._z is None else self._z.cpu()
        return super().state() | {"_z": z, "_squares": None}

    def _fit(self, rows: list[Tensor]) -> Coding:
        if not _modules.trainable(self.module):
            raise ValueError("the network has no parameters to train")
        if not self.arms:
            if (width := self._width(rows)) != 1:
                raise ValueError(f"the network has {width} outputs, but a reward needs 1")
            return "rows"
        try:
            if (width := self._width(rows)) == self.arms:
                return "heads"
            fault = f"the network's output is [n][{width}]"
        except ValueError as error:
            fault = str(error)
        try:
            if len(rows) == 1 and self._width(rows, blocks=True) == 1:
                return "blocks"
        except ValueError:
            pass
        raise ValueError(
            f"{fault}. For a context that {self.arms} arms share, it must give {self.arms} "
            f"outputs, or take a block for each, [n][{self.arms * rows[0][0].numel()}], and give 1"
        )

    def _rewards(self, outputs: Tensor, arms: Tensor | None) -> Tensor:
        if self.coding == "heads" and arms is not None:
            return outputs.gather(1, arms[:, None])
        return outputs

    def _values(self, run: Callable[..., Any], arms: Tensor, *rows: Tensor) -> Tensor:
        return self._rewards(self.outputs(run, rows, arms), arms)[:, 0]

    def _differentiate(self, inputs: list[Tensor]) -> Gradients:
        job = self.module, self._values, inputs
        self._batches += 1
        if self._method == "by_layer":
            with suppress(Exception):  # one that is the module's own comes again below
                found = _gradients.by_layer(*job)
                checked = self._batches & (self._batches - 1) == 0  # at 1, 2, 4, 8 and so on
                if not checked or _gradients.agree(found, _gradients.vectorized(*job)):
                    return found
        if self._method != "looped":
            with suppress(RuntimeError), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "There is a performance drop")
                found, self._method = _gradients.vectorized(*job), "vectorized"
                return found
        found, self._method = _gradients.looped(*job), "looped"
        return found

    def _in_chunks(self, parts: Parts, rows: Array, arms: Array) -> Iterator[Gradients]:
        """f and g² of the pairs of a row and an arm."""
        size = max(_MOST_NUMBERS // len(self.z), 1)
        for first in range(0, len(rows), size):
            chunk = slice(first, first + size)
            with self.seeded():
                inputs = [arms[chunk].astype(np.int64), *(part[rows[chunk]] for part in parts)]
                gradients = self._differentiate(self.tensors(inputs))
            yield gradients

    def _pairs(self, parts: Parts) -> tuple[Parts, Array, Array]:
        """Contexts [n][K][...] or [n][1][...] as rows, and the row and the arm of each score."""
        count, offered = parts[0].shape[:2]
        arms = self.arms or offered
        places = np.arange(count * arms)
        flat = [part.reshape(count * offered, *part.shape[2:]) for part in parts]
        return flat, places // arms if self.arms else places, places % arms

    def moments(self, parts: Parts) -> tuple[Tensor, Tensor]:
        """f and σ, both [n][K]."""
        means, variances, inverses = [], [], self.z.reciprocal()
        for values, squares in self._in_chunks(*self._pairs(parts)):
            weights = inverses.split([each.size for each in squares])  # type: ignore[no-untyped-call]
            means.append(values.float())
            variances.append(torch.stack(list(map(Squares.dot, squares, weights))).sum(0))
        self._squares = squares if len(means) == 1 else None
        scale = self.options["weight_decay"] * self.options["exploration_rate"]
        f, sigma = torch.cat(means), (scale * torch.cat(variances)).sqrt()
        self.check_finite(f + sigma)
        return f.view(len(parts[0]), -1), sigma.view(len(parts[0]), -1)

    def anticipate(self, parts: Parts, chosen: Array) -> None:
        """Z += g² for the choice [n][K] among the contexts that `moments` was last given."""
        places = np.flatnonzero(chosen)
        if self._squares is not None:
            self._add(self._squares, torch.from_numpy(places))
        else:
            flat, rows, arms = self._pairs(parts)
            self._observe(flat, rows[places], arms[places])
        self._squares = None

    def learn(self, parts: Parts, arms: Array, _rewards: Array, anticipated: bool) -> None:
        if not anticipated:
            self._observe(parts, np.arange(len(arms)), arms)

    def _observe(self, parts: Parts, rows: Array, arms: Array) -> None:
        for values, squares in self._in_chunks(parts, rows, arms):
            self.check_finite(values)
            self._add(squares, slice(None))

    def _add(self, squares: list[Squares], rows: Any) -> None:
        self.z.add_(torch.cat([each.total(rows) for each in squares]))
