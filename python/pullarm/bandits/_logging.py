"""How a network's losses reach a logger, now that no trainer joins the two."""

from __future__ import annotations

import logging
from typing import Any
from weakref import WeakSet

from pullarm._arrays import Array

waiting: WeakSet[Any] = WeakSet()
"""The `OnlineBanditLoggerDecorator`s that nothing has logged to yet."""


def claim() -> Any:
    """The one logger that waits, for a bandit that has none. Of several, none is guessed."""
    loggers = list(waiting)
    waiting.clear()
    if len(loggers) > 1:
        logging.getLogger("pullarm").warning(
            "%d loggers belong to no bandit; give each its own, with bandit.logger = logger",
            len(loggers),
        )
    return loggers[0] if len(loggers) == 1 else None


def log_pass(logger: Any, losses: Array) -> None:
    """Rows of step, update and loss. A decorator counts steps itself, from 0 in each pass."""
    start = losses[0, 0] if hasattr(logger, "start_step_of_current_run") else 0
    for step, _, loss in losses.tolist():
        logger.log_metrics({"loss": loss}, step=int(step - start))
    if hasattr(logger, "finalize"):
        logger.finalize("success")
