"""A Lightning logger that outlasts the passes of a bandit's training."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pullarm.bandits import _logging


class OnlineBanditLoggerDecorator:
    """Numbers the steps of all passes in one row, and adds each one's `training_run`.

    Give it to a bandit as `bandit.logger`. Until then, the next neural bandit that trains without a
    logger takes it, which is what remains of Calvera's scripts once `trainer.fit` is gone. All else
    is the wrapped logger's.
    """

    def __init__(self, logger: Any, enable_console_logging: bool = True) -> None:
        if not hasattr(logger, "log_metrics"):
            raise TypeError(f"logger must have log_metrics, as {type(logger).__name__} has not")
        self._logger_wrappee = logger
        self.enable_console_logging = enable_console_logging
        self.global_step = self.start_step_of_current_run = self.training_run = 0
        _logging.waiting.add(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._logger_wrappee, name)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        _logging.waiting.discard(self)
        self.global_step = self.start_step_of_current_run + (step or 0)
        line = {"training_run": self.training_run, **metrics}
        if self.enable_console_logging:
            print(f"\rStep: {self.global_step} {line}", end="", flush=True)
        self._logger_wrappee.log_metrics(line, self.global_step)

    def finalize(self, status: str) -> None:
        """Ends a pass."""
        self.training_run += 1
        self.start_step_of_current_run = self.global_step + 1
        if hasattr(self._logger_wrappee, "finalize"):
            self._logger_wrappee.finalize(status)
