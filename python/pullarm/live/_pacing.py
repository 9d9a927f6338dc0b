"""Keeps the average cost of a decision at a budget, by a price on cost that all workers share.

A policy chooses by its scores less the price times the costs. The price follows dual descent
(Balseiro, Lu and Mirrokni 2020) on its logarithm, so the rewards' scale does not matter. A second
term repays the debt, the total overspent, and so brings the average itself to the budget. Costs are
counted in spans, from the cheapest arm to the dearest.
"""

from __future__ import annotations

from pullarm.live._database import Database

_STEP = 0.1
_REPAYMENT = 200  # decisions over which a debt is repaid; also the most credit that is kept
_REACH = 20  # of the logarithm, either way
_FIRST = -2


def start(database: Database) -> None:
    database.run("DELETE FROM pacing")
    database.run("INSERT INTO pacing VALUES (?, 0)", _FIRST)


def spend(database: Database, excess: float) -> None:
    """`excess` is what a decision cost beyond the budget."""
    database.run(
        f"""UPDATE pacing SET
            debt = max(debt + ?1, -{_REPAYMENT}),
            log_price = max(-{_REACH}, min({_REACH},
                log_price + {_STEP} * (?1 + min(debt / {_REPAYMENT}, 1))))""",
        excess,
    )
