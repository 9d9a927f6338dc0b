"""Calvera itself with our parts. Skipped unless `make bench` has installed it, or you have."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

PEERS = Path(os.environ.get("PULLARM_PEERS", Path(__file__).parents[2] / "build" / "peers"))

# Calvera's ridge penalty equals ours only with lambda_ = 1 and eps = 0.
MIXED = """
import json, lightning, pullarm, torch
import calvera.bandits, calvera.benchmark
from torch.utils.data import DataLoader

def play(bandits, benchmark):
    wheel = pullarm.torch.WheelBanditDataset(120, 0.5, mu_large=3, seed=1)
    bandit = bandits.LinearUCBBandit(wheel.context_size, eps=0, exploration_rate=2)
    environment = benchmark.BanditBenchmarkEnvironment(DataLoader(wheel, batch_size=4))
    arms, regrets = [], []
    for contexts in environment:
        chosen, _ = bandit.forward(contexts)
        bandit.record_feedback(*environment.get_feedback(chosen))
        if bandits is calvera.bandits:
            lightning.Trainer(
                max_epochs=1, accelerator="cpu", logger=False, enable_checkpointing=False,
                enable_progress_bar=False, enable_model_summary=False,
            ).fit(bandit)
        arms += chosen.argmax(dim=1).tolist()
        regrets += environment.compute_regret(chosen).tolist()
    return arms, regrets, bandit.theta.tolist()

theirs, ours = play(calvera.bandits, pullarm.benchmark), play(pullarm.bandits, calvera.benchmark)
print(json.dumps([theirs, ours]))
"""


def test_each_lin_ucb_plays_the_same_in_the_others_environment(python):
    interpreter = sys.executable if find_spec("calvera") else PEERS / "calvera" / "bin" / "python"
    if not os.path.exists(interpreter):
        pytest.skip("calvera is not installed")
    theirs, ours = json.loads(python(MIXED, interpreter=interpreter))
    assert len(set(ours[0])) == 5
    assert ours[0] == theirs[0]
    for mine, calveras in zip(ours[1:], theirs[1:], strict=True):
        assert mine == pytest.approx(calveras, abs=1e-3)  # its inverse is float32
