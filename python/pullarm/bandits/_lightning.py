"""What Calvera's bandits have from Lightning, and the errors for what ours lack."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from pullarm._overrides import Absent, Overridable


class Hyperparameters(MutableMapping[str, Any]):
    """A bandit's settings, as items or attributes. Those that the engine has read are fixed."""

    _fixed: Mapping[str, Any]
    _own: dict[str, Any]

    def __init__(self, fixed: Mapping[str, Any], own: dict[str, Any]) -> None:
        vars(self).update(_fixed=fixed, _own=own)

    def __getitem__(self, key: str) -> Any:
        return self._own[key] if key in self._own else self._fixed[key]

    def __setitem__(self, key: str, value: Any) -> None:
        if key in self._fixed and self._fixed[key] != value:
            raise TypeError(f"{key} is fixed once the bandit is made; pass it to the constructor")
        self._own[key] = value

    def __delitem__(self, key: str) -> None:
        del self._own[key]

    def __iter__(self) -> Iterator[str]:
        return iter({**self._fixed, **self._own})

    def __len__(self) -> int:
        return len({**self._fixed, **self._own})

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self:
            raise AttributeError(f"there is no hyperparameter {key!r}")
        return self[key]

    __setattr__ = __setitem__

    def __repr__(self) -> str:
        return repr(dict(self))


_SAVING = "pickle the bandit, or use state_dict() and load_state_dict(); they keep every attribute"
_TRAINER = "there is no trainer; call record_feedback, and update() learns from the buffer"
_OPTIMIZING = "return the loss from _update, and the optimizer from configure_optimizers"
_STAGES = "an update calls on_train_start, training_step for each minibatch, and on_train_end"


class LightningMembers(Overridable):
    """The parts of a Lightning module that a subclass written for Calvera may use."""

    automatic_optimization = True
    device: Any = "cpu"
    logger: Any = None
    """Anything with Lightning's `log_metrics(metrics, step)`. It is not pickled."""

    _step = 0

    def _settings(self) -> Mapping[str, Any]:
        return {}

    @property
    def hparams(self) -> MutableMapping[str, Any]:
        """The constructor's settings, and whatever `save_hyperparameters` was given."""
        return Hyperparameters(self._settings(), vars(self).setdefault("_hparams", {}))

    @hparams.setter
    def hparams(self, values: Mapping[str, Any]) -> None:
        self._hparams = dict(values)

    def save_hyperparameters(self, values: Mapping[str, Any] | None = None) -> None:
        if not isinstance(values, Mapping):
            raise TypeError('save_hyperparameters takes a dict, such as {"alpha": alpha}')
        self.hparams.update(values)

    def register_buffer(self, name: str, tensor: Any) -> None:
        setattr(self, name, tensor)

    register_parameter = register_buffer

    def parameters(self) -> Iterator[Any]:
        """Those of the torch modules and parameters among its attributes."""
        from torch import nn

        members = vars(self).values()
        modules = nn.ModuleList(each for each in members if isinstance(each, nn.Module))
        yield from modules.parameters()
        yield from (each for each in members if isinstance(each, nn.Parameter))

    def log(self, name: str, value: Any, **_where: object) -> None:
        """Sends a number to `logger`, if there is one."""
        if self.logger is not None:
            number = value.item() if hasattr(value, "item") else float(value)
            self.logger.log_metrics({name: number}, step=self._step)

    def on_train_start(self) -> None:
        """Precedes each update that has feedback to learn."""

    def on_train_end(self) -> None:
        """Follows it."""

    load_from_checkpoint = Absent(_SAVING)
    on_save_checkpoint = Absent(_SAVING)
    on_load_checkpoint = Absent(_SAVING)
    trainer = Absent(_TRAINER)
    train_dataloader = Absent(_TRAINER)
    on_validation_start = Absent(_TRAINER)
    on_test_start = Absent(_TRAINER)
    _skip_training = Absent(_TRAINER)
    _add_data_to_buffer = Absent("override record_feedback, or the buffer's add_batch")
    optimizers = Absent(_OPTIMIZING)
    optimizer_step = Absent(_OPTIMIZING)
    manual_backward = Absent(_OPTIMIZING)
    configure_gradient_clipping = Absent("a neural bandit takes gradient_clip_val=")
    on_fit_start = Absent(_STAGES)
    on_fit_end = Absent(_STAGES)
    on_train_epoch_start = Absent(_STAGES)
    on_train_epoch_end = Absent(_STAGES)
    on_train_batch_start = Absent(_STAGES)
    on_train_batch_end = Absent(_STAGES)
    on_before_backward = Absent(_STAGES)
    on_after_backward = Absent(_STAGES)
    on_before_optimizer_step = Absent(_STAGES)


def optimizer_of(configured: Any) -> tuple[Any, Any]:
    """What `configure_optimizers` returned, as an optimizer and a scheduler for its steps, or None.

    Both last for one pass, so a scheduler that waits for the end of an epoch never acts.
    """
    if isinstance(configured, tuple | list) and isinstance(configured[0], list):
        optimizers, schedulers = configured
        configured = [
            {"optimizer": each, "lr_scheduler": (schedulers or [None])[0]} for each in optimizers
        ]
    if isinstance(configured, tuple | list):
        if len(configured) > 1:
            raise TypeError("configure_optimizers must return one optimizer, not several")
        (configured,) = configured
    if not isinstance(configured, Mapping):
        return configured, None
    schedule = configured.get("lr_scheduler")
    by_step = isinstance(schedule, dict) and schedule.get("interval") == "step"
    return configured["optimizer"], configured["lr_scheduler"]["scheduler"] if by_step else None
