"""A policy in a service: decide, hear the reward later, and learn, in many workers."""

from pullarm.live._report import Report
from pullarm.live.loop import Decision, Loop

__all__ = ["Decision", "Loop", "Report"]
