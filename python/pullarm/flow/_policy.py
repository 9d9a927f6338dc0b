"""A policy written in torch, as the engine's callback."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from pullarm._arrays import Array, Tensor, to_numpy, view
from pullarm._frames import require
from pullarm._native import Pointer, callback, ffi, lib

if TYPE_CHECKING:
    from pullarm.flow.base import GFlowNetEnv


class TorchPolicy:
    """The user's modules, side by side as the engine's one network, and their optimiser."""

    def __init__(self, env: GFlowNetEnv, modules: dict[str, Any], device: Any) -> None:
        torch = self._torch = require("torch", "torch", "a policy of your own")
        heads = [name for name, each in modules.items() if each is True and name != "policy"]
        if heads and len(heads) < len(modules) - 1:
            raise TypeError("backward_policy and state_flow must be both True, or both modules")
        self._widths = {
            name: 1 if name == "state_flow" else env.policy_output_dim for name in modules
        }
        self._widths["policy"] += sum(map(self._widths.pop, heads))
        self._meaning = "policy_output_dim" + "".join(f" + the {name}'s" for name in heads)
        modules = {name: modules[name] for name in self._widths}
        for name, module in modules.items():
            if not isinstance(module, torch.nn.Module):
                raise TypeError(f"{name} must be a torch.nn.Module, not a {type(module).__name__}")
        default = "cuda" if torch.cuda.is_available() else "cpu"
        self.modules, self._env = modules, env
        self._device = torch.device(default if device is None else device)
        if self._device.type == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"device is {device!r}, and torch finds no GPU")
        self._all = torch.nn.ModuleDict(modules).to(self._device)
        # Calling `eval` and `train` would cost more than a small network does.
        self._flags: list[Any] = list(map(vars, self._all.modules()))
        self._dtypes = {
            name: next((each.dtype for each in module.parameters()), torch.float32)
            for name, module in modules.items()
        }
        self.width = len(first := self._at_source())
        if not torch.allclose(first, self._at_source(), atol=1e-4, equal_nan=True):
            raise ValueError(
                "a module gives other outputs for the same input, even in evaluation mode; a "
                "trajectory must be scored by the policy that drew it, so take the noise out"
            )
        self._parameters = [each for each in self._all.parameters() if each.requires_grad]
        if not self._parameters:
            raise ValueError("policy has no parameters to train")
        self._optimizer = torch.optim.Adam(self._parameters, fused=True)
        self.callback = callback("pullarm_flow_policy", self._serve)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Dropout is always off, since a trajectory must be scored by the policy that drew it."""
        training = [flags for flags in self._flags if flags["training"]]
        for flags in training:
            flags["training"] = False
        try:
            yield
        finally:
            for flags in training:
                flags["training"] = True

    def _outputs(self, inputs: Array) -> Tensor:
        rows, count = self._torch.from_numpy(inputs.copy()).to(self._device), len(inputs)
        parts = []
        for name, module in self.modules.items():
            part, width = module(rows.to(self._dtypes[name])), self._widths[name]
            shape = tuple(part.shape) if self._torch.is_tensor(part) else type(part).__name__
            if (name, shape) == ("state_flow", (count,)):
                part = part[:, None]
            elif shape != (count, width):
                meaning = "" if name == "state_flow" else f", which is (n, {self._meaning})"
                raise ValueError(
                    f"{name} gives {shape} for inputs of shape {inputs.shape}; it must give the "
                    f"shape {(count, width)}{meaning}"
                )
            parts.append(part)
        return parts[0] if len(parts) == 1 else self._torch.cat(parts, dim=1)

    def _at_source(self) -> Tensor:
        """The outputs there. Asking also gives lazy modules their shapes."""
        env = self._env
        inputs = to_numpy(env.states2policy([env.source] * 2), "the input").reshape(2, -1)
        at = f"at {env.state2readable(env.source)!r}"
        try:
            with self._evaluating(), self._torch.no_grad():
                return self._outputs(inputs)[0].float()
        except ValueError as error:
            raise ValueError(f"{at}: {error}") from error
        except RuntimeError as error:
            raise ValueError(
                f"{at}: a module failed on inputs of shape {inputs.shape}, which is "
                f"(n, policy_input_dim): {error}"
            ) from error

    def _serve(self, _user: Pointer, request: Pointer) -> None:
        torch = self._torch
        if request.task == lib.PULLARM_FLOW_SAVE:
            file = io.BytesIO()
            torch.save(
                [self._all.state_dict(), self._optimizer.state_dict(), self._at_source()], file
            )
            self._saved = request.bytes = ffi.from_buffer(file.getvalue())
            request.length = len(self._saved)
        elif request.task == lib.PULLARM_FLOW_LOAD:
            self._load(ffi.buffer(request.bytes, request.length)[:])
        elif request.output_dim != self.width:
            raise ValueError(
                "the loss needs other modules than these: detailed and subtrajectory balance take "
                "a state_flow=, and trajectory balance none; flow matching takes no "
                "backward_policy="
            )
        else:
            inputs = view(request.inputs, np.float32, request.count, request.input_dim)
            outputs = view(request.outputs, np.float32, request.count, request.output_dim)
            learns = request.task == lib.PULLARM_FLOW_LEARN
            with self._evaluating(), torch.set_grad_enabled(learns):
                found = self._outputs(inputs)
            if learns:
                self._learn(found, torch.tensor(outputs).to(found), request.rate, request.clip)
            else:
                outputs[:] = found.float().cpu().numpy()

    def _learn(self, outputs: Tensor, errors: Tensor, rate: float, clip: float) -> None:
        self._optimizer.zero_grad()
        outputs.backward(errors)
        length = self._torch.nn.utils.clip_grad_norm_(
            self._parameters, clip or float("inf"), foreach=True
        )
        if not length.isfinite():
            raise ValueError("the policy's gradient is not finite; lower learning_rate")
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()

    def _load(self, stored: bytes) -> None:
        weights, moments, outputs = self._torch.load(
            io.BytesIO(stored), self._device, weights_only=True
        )
        shapes = [
            {name: getattr(each, "shape", None) for name, each in state.items()}
            for state in (weights, self._all.state_dict())
        ]
        if differing := sorted(name for name, _ in shapes[0].items() ^ shapes[1].items()):
            raise ValueError(
                f"the sampler was trained with other modules: they differ in {differing[0]}"
            )
        self._all.load_state_dict(weights)
        self._optimizer.load_state_dict(moments)
        if not self._torch.allclose(outputs, self._at_source(), rtol=0.01, atol=0.01):
            raise ValueError(
                "the sampler was trained with other modules: its weights give other outputs here"
            )
