"""Calvera's neural policies at its published settings, on rows and weights that we choose.

`play` runs this file again under Calvera's own interpreter. The loop is that of its benchmark,
without the logging and the checkpoint after every round, which would slow it further.
"""

import itertools
import json
import logging
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

COMMON = {
    "train_batch_size": 100,
    "learning_rate": 1e-4,
    "weight_decay": 1e-5,
    "min_samples_required_for_training": 128,
    "initial_train_steps": 1024,
}
SETTINGS: dict[str, dict[str, Any]] = {
    "neural_ucb": COMMON | {"exploration_rate": 1e-5},
    "neural_ts": COMMON | {"exploration_rate": 1e-5},
    "neural_linear": COMMON | {"n_embedding_size": 64, "eps": 0.1},
}
MAX_STEPS, MAX_BUFFER_SIZE = 1024, 10240


def small_mlp(inputs: int, outputs: int, seed: int) -> list[dict[str, Any]]:
    """Starting weights, as pullarm's option `layers` takes them."""
    rng = np.random.default_rng([seed, 1])
    return [
        {
            "weight": (rng.uniform(-1, 1, (after, before)) / before**0.5).tolist(),
            "bias": (rng.uniform(-1, 1, after) / before**0.5).tolist(),
        }
        for before, after in itertools.pairwise([inputs, 128, 128, outputs])
    ]


def play(
    policy: str, data: tuple[NDArray[np.float64], NDArray[np.int64]], arms: int, seed: int = 0
) -> tuple[float, list[int]]:
    """The processor seconds of the rounds, and the arm chosen in each."""
    from bench.harness import calvera_python, run

    outputs = int(SETTINGS[policy].get("n_embedding_size", 1))
    job = {
        "policy": policy,
        "features": data[0].tolist(),
        "labels": data[1].tolist(),
        "arms": arms,
        "seed": seed,
        "layers": small_mlp(arms * data[0].shape[1], outputs, seed),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job.json"
        path.write_text(json.dumps(job))
        done = run(calvera_python(), "-I", __file__, path)
    seconds, choices = json.loads(done.stdout.splitlines()[-1])
    return seconds, choices


def _bandit(job: dict[str, Any]) -> Any:
    import torch
    from calvera import bandits, utils

    modules: list[torch.nn.Module] = []
    for layer in job["layers"]:
        linear = torch.nn.Linear(len(layer["weight"][0]), len(layer["bias"]))
        linear.load_state_dict({key: torch.tensor(numbers) for key, numbers in layer.items()})
        modules += [linear, torch.nn.ReLU()]
    arguments = SETTINGS[job["policy"]] | {
        "network": torch.nn.Sequential(*modules[:-1]),
        "buffer": utils.TensorDataBuffer(utils.AllDataRetrievalStrategy(), MAX_BUFFER_SIZE),
    }
    if job["policy"] == "neural_linear":
        return bandits.NeuralLinearBandit(**arguments)
    kind = bandits.NeuralUCBBandit if job["policy"] == "neural_ucb" else bandits.NeuralTSBandit
    return kind(n_features=modules[0].in_features, **arguments)


def _main() -> None:
    import lightning
    import torch
    from calvera.utils import MultiClassContextualizer

    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    job = json.loads(Path(sys.argv[1]).read_text())
    torch.manual_seed(job["seed"])
    bandit, contextualize = _bandit(job), MultiClassContextualizer(job["arms"])
    quiet = dict.fromkeys(
        ["logger", "enable_progress_bar", "enable_checkpointing", "enable_model_summary"], False
    )
    choices = []
    start = time.process_time()
    for x, label in zip(torch.tensor(job["features"]), job["labels"], strict=True):
        contexts = contextualize(x[None])
        arm = int(bandit.forward(contexts)[0].argmax())
        bandit.record_feedback(contexts[:, arm : arm + 1], torch.tensor([[float(arm == label)]]))
        lightning.Trainer(max_epochs=1, max_steps=MAX_STEPS, accelerator="cpu", **quiet).fit(bandit)
        choices.append(arm)
    print(json.dumps([time.process_time() - start, choices]))


if __name__ == "__main__":
    _main()
