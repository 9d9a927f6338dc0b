"""A torch module as a neural bandit's network. The engine says what each step of training sees."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pullarm._arrays import Array, pointer
from pullarm._native import Failure, Pointer, callback, check, ffi, lib
from pullarm.bandits._lightning import optimizer_of
from pullarm.policy import Policy
from pullarm.torch import _modules

Coding = Literal["rows", "blocks", "heads"]
"""How arms differ: by their own rows, by where a shared context is put, or by their outputs."""

Parts = Sequence[Array]
"""The module's arguments: one array for each."""

NetworkT = TypeVar("NetworkT", bound="Network")

_MOST_LOSSES = 1 << 16
# Bounded units such as Tanh keep a diverged network finite, and the engine's own rule waits for
# 1,000 steps. A loss this many times the fair one needs only a few in a row.
_ABSURD_FACTOR, _MOST_ABSURD_STEPS = 1e8, 20
_COUNTS = [name for name, _ in ffi.typeof("pullarm_schedule").fields]


class Network:
    """A copy of the module, which is in eval mode except while it is trained."""

    def __init__(self, module: nn.Module, device: Any, options: dict[str, Any]) -> None:
        self.options = options
        self.device = _modules.usable(device or _modules.device_of(module))
        self.module = _modules.copied(module).to(self.device)
        self.modes = [layer.training for layer in self.module.modules()]
        self.module.eval()
        self.coding: Coding | None = None
        self.arms = 0  # of a shared context
        self.initial: dict[str, Tensor] | None = None
        self.calls = self.absurd_steps = 0
        self.losses: list[tuple[int, int, float]] = []
        self.loss_spacing = 1
        self.schedule = ffi.new("pullarm_schedule *")

    @property
    def trained(self) -> nn.Module:
        """All that a pass changes."""
        return self.module

    def copy(self) -> nn.Module:
        return _modules.copied(self.module)

    def to(self, device: Any) -> None:
        self.device = _modules.usable(device)
        self.trained.to(self.device)

    def state(self) -> dict[str, Any]:
        """Its attributes, on the CPU and without a class that a later version might lack."""
        counts = {name: getattr(self.schedule, name) for name in _COUNTS}
        module = self.copy().cpu()
        return vars(self) | {"schedule": counts, "module": module, "device": str(self.device)}

    @classmethod
    def restored(cls: type[NetworkT], state: dict[str, Any]) -> NetworkT:
        network = cls.__new__(cls)
        vars(network).update(state, schedule=ffi.new("pullarm_schedule *", state["schedule"]))
        network.to(state["device"])
        return network

    def seeded(self) -> AbstractContextManager[None]:
        self.calls += 1
        key = f"{self.options['seed']} {self.calls}".encode()
        return _modules.seeded(zlib.crc32(key), self.device)

    def tensors(self, parts: Sequence[Array | Tensor]) -> list[Tensor]:
        """On the device, and with real numbers in the module's precision. Arrays are not copied."""
        real = next((each.dtype for each in self.module.parameters()), torch.float32)
        tensors = [each if isinstance(each, Tensor) else torch.from_numpy(each) for each in parts]
        return [
            each.to(self.device, real if each.is_floating_point() else None) for each in tensors
        ]

    def outputs(
        self, run: Callable[..., Any], inputs: Sequence[Tensor], arms: Tensor | None
    ) -> Tensor:
        """What `run`, the module, makes of n rows for their arms [n], as [n][outputs]."""
        if self.coding == "blocks" and arms is not None:
            own = arms[:, None] == torch.arange(self.arms, device=arms.device)
            inputs = [(own[:, :, None] * inputs[0].flatten(1)[:, None]).flatten(1)]
        result: Tensor = run(*inputs)
        return result.reshape(len(inputs[0]), -1)

    def settle(self, parts: Parts, arms: int) -> None:
        """Checks the module on rows [n][...] that so many arms share, or 0, and sets `coding`."""
        rows = self.tensors([np.concatenate([part[:1]] * 2) for part in parts])
        self.arms = arms
        with self.seeded(), torch.no_grad():
            self.coding = self._fit(rows)
        if not self.options["warm_start"]:
            weights = self.trained.state_dict()
            self.initial = {name: each.to("cpu", copy=True) for name, each in weights.items()}

    def _fit(self, rows: list[Tensor]) -> Coding:
        """Raises a ValueError that names the shapes if the module does not fit."""
        raise NotImplementedError

    def _width(self, rows: list[Tensor], blocks: bool = False) -> int:
        """The module's outputs for each of two rows."""
        if blocks:
            rows = [rows[0].flatten(1).repeat(1, self.arms), *rows[1:]]
        shapes = ", ".join(_shape(each.shape[1:]) for each in rows)
        try:
            result = self.module(*rows)
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
            what = f"a block for each of {self.arms} arms" if blocks else "the contexts"
            raise ValueError(f"the network cannot take {what}, {shapes}: {error}") from error
        if not isinstance(result, Tensor):
            raise ValueError(
                f"the network returns a {type(result).__name__}; it must return one tensor"
            )
        if result.shape[:1] != (2,):
            raise ValueError(
                f"for 2 rows of {shapes} the network returns the shape {tuple(result.shape)}; "
                "it must have a row for each"
            )
        return result.numel() // 2

    def check_finite(self, numbers: Tensor) -> None:
        if not numbers.isfinite().all():
            raise self._diverged("its numbers are not finite")

    def _check_loss(self, loss: float) -> None:
        absurd = self.schedule.steps and loss > _ABSURD_FACTOR * max(self.schedule.fair_loss, 1)
        self.absurd_steps = self.absurd_steps + 1 if absurd else 0
        if self.absurd_steps >= _MOST_ABSURD_STEPS:
            raise self._diverged(f"its loss has risen to {loss:.3g}")

    def _diverged(self, sign: str) -> Failure:
        return Failure(
            f"the network has diverged: {sign}. Lower learning_rate (now "
            f"{self.options['learning_rate']:g}), or if features or rewards are very large, "
            "shrink them"
        )

    def count(self, rewards: Array) -> None:
        """Tells the schedule of an update's rewards [n][m]."""
        self.schedule.samples += len(rewards)
        self.schedule.fresh_samples += len(rewards)
        self.schedule.fair_loss = max(self.schedule.fair_loss, float(np.square(rewards).max()))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(
            _modules.trainable(self.trained).values(),
            self.options["learning_rate"],
            weight_decay=self.options["weight_decay"],
            fused=True,
        )

    def train(
        self,
        policy: Policy,
        count: int,
        configure: Callable[[], Any],
        loss_of: Callable[[list[int]], Tensor],
    ) -> None:
        """One pass, by the options of `policy`, over `count` entries."""
        if self.initial is not None:
            self.trained.load_state_dict(self.initial)
        optimizer, scheduler = optimizer_of(configure())
        if optimizer is None:
            raise TypeError("configure_optimizers must return an optimizer")
        weights = [each for group in optimizer.param_groups for each in group["params"]]
        first = self.schedule.steps

        def step(_user: Pointer, batch: Pointer) -> None:
            for group in optimizer.param_groups if self.schedule.steps == first else []:
                group["lr"] *= batch.rate / self.options["learning_rate"]
            _modules.set_modes(self.module, self.modes, batch.rows)
            self._dead = False
            loss = loss_of(ffi.unpack(batch.picks, batch.rows))
            loss.backward()  # type: ignore[no-untyped-call]
            limit = self.options["gradient_clip_val"] or math.inf
            self.check_finite(nn.utils.clip_grad_norm_(weights, limit) + loss.detach())
            optimizer.step()
            optimizer.zero_grad()
            if scheduler is not None:
                scheduler.step()
            batch.loss, batch.dead = loss.item(), self._dead
            self._log(batch.loss)
            self._check_loss(batch.loss)

        order = np.arange(count, dtype=np.uint32)
        stepper = callback("pullarm_training_step", step)
        try:
            with self.seeded():
                check(
                    policy._call(
                        lib.pullarm_schedule_pass, self.schedule, pointer(order), count, stepper
                    )
                )
        finally:
            self.module.eval()
            optimizer.zero_grad()

    def _log(self, loss: float) -> None:
        """Keeps evenly spaced steps, as the engine does."""
        if len(self.losses) == _MOST_LOSSES:
            self.losses, self.loss_spacing = self.losses[::2], 2 * self.loss_spacing
        if self.schedule.steps % self.loss_spacing == 0:
            self.losses.append((self.schedule.steps, self.schedule.updates - 1, loss))

    def predictions(self, parts: Sequence[Tensor], arms: Tensor | None) -> Tensor:
        """The expected rewards [n][1] of played rows, for a loss."""
        inputs = self.tensors(parts)
        outputs = self.outputs(self.module, inputs, arms)
        self._dead = bool((outputs == outputs[0]).all() and (inputs[0] != inputs[0][0]).any())
        return self._rewards(outputs, arms)

    def _rewards(self, outputs: Tensor, arms: Tensor | None) -> Tensor:
        raise NotImplementedError


def _shape(sizes: Sequence[int]) -> str:
    return "[n]" + "".join(f"[{size}]" for size in sizes)
