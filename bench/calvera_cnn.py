"""One convolutional network on MNIST, in Calvera's neural bandits or in ours.

`play` runs this file again under either's interpreter, so both go through the same loop, from the
same weights and over the same rows. Calvera's side has no logging and no checkpoints.
"""

import json
import logging
import sys
import tempfile
import time
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ARMS, EMBEDDING = 10, 32


def play(
    side: str,
    policy: str,
    data: tuple[NDArray[np.float64], NDArray[np.int64]],
    seed: int,
    **settings: Any,
) -> tuple[float, int]:
    """The processor seconds of the rounds, and the mistakes. `side` is calvera or pullarm."""
    from bench.harness import calvera_python, run

    python = [calvera_python(), "-I"] if side == "calvera" else [sys.executable]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npz"
        np.savez(path, pixels=data[0] / 255, labels=data[1])
        done = run(*python, __file__, path, json.dumps([side, policy, seed, settings]))
    seconds, mistakes = json.loads(done.stdout.splitlines()[-1])
    return seconds, mistakes


def _network(outputs: int) -> Any:
    """An arm's context has the image in that arm's block, so each arm gets a channel."""
    from torch import Tensor, nn

    class Network(nn.Sequential):
        def forward(self, x: Tensor) -> Tensor:
            # Calvera trains on [n][1][D], and learns only the mean unless that shape is kept.
            rows = x.reshape(-1, ARMS, 28, 28)
            for layer in self:
                rows = layer(rows)
            return rows.reshape(*x.shape[:-1], outputs)

    return Network(
        nn.Conv2d(ARMS, 16, 5, stride=2),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, 64),
        nn.ReLU(),
        nn.Linear(64, outputs),
    )


def _main() -> None:
    import torch
    import torch._dynamo  # an optimizer would import it on the clock

    side, policy, seed, settings = json.loads(sys.argv[2])
    library = import_module(f"{side}.bandits")
    utils = import_module("calvera.utils") if side == "calvera" else library
    lightning: Any = import_module("lightning") if side == "calvera" else None

    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    buffer = utils.TensorDataBuffer(utils.AllDataRetrievalStrategy())
    if policy == "neural_linear":
        bandit = library.NeuralLinearBandit(_network(EMBEDDING), buffer, EMBEDDING, **settings)
    else:
        kind = library.NeuralUCBBandit if policy == "neural_ucb" else library.NeuralTSBandit
        bandit = kind(ARMS * 784, _network(1), buffer, **settings)
    contextualize = utils.MultiClassContextualizer(ARMS)
    quiet = dict.fromkeys(
        ["logger", "enable_progress_bar", "enable_checkpointing", "enable_model_summary"], False
    )
    rows, mistakes = np.load(sys.argv[1]), 0
    pixels, labels = torch.tensor(rows["pixels"]).float(), rows["labels"].tolist()
    start = time.process_time()
    for x, label in zip(pixels, labels, strict=True):
        contexts = contextualize(x[None])
        arm = int(bandit.forward(contexts)[0].argmax())
        bandit.record_feedback(contexts[:, arm : arm + 1], torch.tensor([[float(arm == label)]]))
        if side == "calvera":
            lightning.Trainer(max_epochs=1, accelerator="cpu", **quiet).fit(bandit)
        else:
            bandit.update()
        mistakes += arm != label
    print(json.dumps([time.process_time() - start, mistakes]))


if __name__ == "__main__":
    _main()
