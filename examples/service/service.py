"""Chooses an offer for each visitor, and learns from the clicks. docs/live.md runs it."""

import time
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, HTTPException

from pullarm import Policy
from pullarm.live import Loop

VISITORS = Path(__file__).parent.parent / "clicks.csv"  # for its columns age, device and visits
OFFERS = ["banner", "coupon", "video"]

policy = Policy("auto", like=VISITORS, ignore=["item", "click", "p"], arm_names=OFFERS)
loop = Loop("offers.db", policy, window=3600, holdback=0.1, baseline="banner")
app = FastAPI()


@app.post("/choose")
def choose(visitor: dict[str, Any]) -> dict[str, str]:
    try:
        decision = loop.choose(visitor)
    except (TypeError, ValueError) as error:
        raise HTTPException(422, str(error)) from error
    return {"id": decision.id, "offer": decision.arm}


@app.post("/click")
def click(id: Annotated[str, Body(embed=True)]) -> dict[str, str]:
    return {"outcome": loop.reward(id, 1)}


if __name__ == "__main__":  # the updater, which gunicorn.conf.py starts
    while True:
        try:
            loop.update()
        except OSError as error:  # such as a full disk; nothing is lost by waiting
            print(error, flush=True)
        time.sleep(60)
