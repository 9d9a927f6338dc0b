"""Keeps the average cost of a decision at a budget, by a price on cost that all workers share.

A policy chooses by its scores less the price times the costs. The price follows dual descent
(Balseiro, Lu and Mirrokni 2020) on its logarithm, so the rewards' scale does not matter. A second
term repays the debt, the total overspent, and so brings the average itself to the budget.

While the budget goes unspent, the price falls only as long as it sways choices. Otherwise it would
sink so far that a policy which came to like a dear arm could take it dozens of times unchecked.
"""

from __future__ import annotations

import math

import numpy as np

from pullarm._arrays import Array
from pullarm.live._database import Database

_STEP = 0.1
_REPAYMENT = 200  # the fewest decisions over which a debt is repaid
_REACH = 20  # of the logarithm, either way
_FIRST = -2


def start(database: Database) -> None:
    database.run("DELETE FROM pacing")
    database.run("INSERT INTO pacing VALUES (?, 0)", _FIRST)


def sways(penalties: Array, scores: Array, k: int) -> bool:
    """Whether other arms would have been the best k, had these scores not been penalised."""
    return {*np.argsort(scores)[-k:]} != {*np.argsort(scores + penalties)[-k:]}


class Pacer:
    """For arms whose costs differ. `offer` marks those in service."""

    def __init__(self, costs: Array, offer: Array, budget: float) -> None:
        self._costs, self._budget = costs, budget
        self._least, self._span = float(costs[offer].min()), float(np.ptp(costs[offer]))

    def penalties(self, log_price: float) -> Array:
        return math.exp(log_price) / self._span * self._costs

    def spend(self, database: Database, cost: float, slots: int, swayed: bool) -> None:
        """Where the budget seldom affords the dearest arm, each use of that moves the price further
        and is repaid over more decisions, so that no long spell is left with the cheapest."""
        share = min(max((self._budget / slots - self._least) / self._span, 0.002), 1)
        unit = slots * self._span * min(2 * math.sqrt(share), 1)
        repayment = max(_REPAYMENT, 20 / share)
        database.run(
            f"""UPDATE pacing SET
                debt = max(debt + ?1, -{_REPAYMENT} * ?4),
                log_price = max(-{_REACH}, min({_REACH},
                    log_price + {_STEP} * (?1 / ?2 + min(debt / ?2 / ?3, 1))
                        * (?5 OR debt + ?1 > -{_REPAYMENT} * ?4)))""",
            *(cost - self._budget, unit, repayment, share * slots * self._span, swayed),
        )
