"""Subclasses that were written for Calvera, and the rest of its names."""

import pickle

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

import pullarm
from pullarm import bandits, benchmark
from pullarm import torch as datasets
from pullarm.bandits import (
    AbstractBandit,
    AllDataRetrievalStrategy,
    LinearBandit,
    LinearTSBandit,
    LinearUCBBandit,
    NeuralBandit,
    NeuralLinearBandit,
    NeuralTSBandit,
    NeuralUCBBandit,
    TensorDataBuffer,
)

WEIGHTS = torch.tensor([1.0, -2.0, 0.5])


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def play(bandit, rounds=5, size=4):
    for contexts in torch.randn(rounds, size, 6, 3):
        played = contexts[bandit(contexts)[0].bool()][:, None]
        bandit.record_feedback(played, played @ WEIGHTS)
    bandit.update()
    return bandit


@pytest.mark.parametrize("base", [NeuralBandit, NeuralUCBBandit, NeuralTSBandit])
@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_score_decides_the_choice(base, backend):
    class Contrary(base):
        def _score(self, f_t_a, exploration_terms):
            return -f_t_a * self.hparams["exploration_rate"]

    network, x = nn.Linear(3, 1), torch.randn(20, 8, 3)
    bandit = Contrary(n_features=3, network=network, backend=backend)
    assert torch.equal(bandit(x)[0].argmax(1), network(x)[..., 0].argmin(1))
    fixed = Contrary(3, network, backend=backend, initial_train_steps=0)
    assert pullarm.run((x, -network(x)[..., 0]), fixed, seeds=1).runs[0]["regret"] == 0


def test_a_loss_and_an_optimizer_of_ones_own_do_the_training():
    class Robust(NeuralUCBBandit):
        def _compute_loss(self, y_pred, y):
            return (y_pred - y).abs()

        def configure_optimizers(self):
            return {"optimizer": torch.optim.SGD(self.theta_t.parameters(), lr=0.5)}

    network, x, r = nn.Linear(3, 1), torch.randn(5, 1, 3), torch.randn(5, 1)
    bandit = Robust(3, network)
    bandit.record_feedback(x, r)
    (network(x[:, 0]) - r).abs().mean().backward()
    torch.testing.assert_close(bandit.theta_t.weight, network.weight - 0.5 * network.weight.grad)
    with pytest.raises(TypeError, match="_compute_loss, so the network must be a torch module"):
        Robust(3, "tiny_mlp")


def test_a_schedule_of_ones_own():
    class Never(NeuralTSBandit):
        def is_initial_training_stage(self):
            return False

    assert len(play(Never(3, [4])).losses) == 0 < len(play(NeuralTSBandit(3, [4])).losses)


def test_the_linear_hooks_choose_and_learn():
    class ByHand(LinearBandit):
        def _predict_action_hook(self, contextualized_actions, **kwargs):
            x = contextualized_actions
            doubt = torch.einsum("ijk,kl,ijl->ij", x, self.precision_matrix, x).sqrt()
            return self.selector(x @ self.theta + 2 * doubt), torch.ones(len(x))

    class Negated(LinearTSBandit):
        def _update(self, batch, batch_idx):
            return super()._update((batch[0], None, -batch[2], None), batch_idx)

    thetas = []
    for bandit in (ByHand(n_features=3), LinearUCBBandit(3, exploration_rate=2)):
        torch.manual_seed(1)
        thetas.append(play(bandit).theta)
    torch.testing.assert_close(*thetas)
    torch.testing.assert_close(play(Negated(3), 50).theta.float(), -WEIGHTS, atol=0.05, rtol=0)


@pytest.mark.parametrize(
    "make", [lambda cls: cls(LinearUCBBandit)(3), lambda cls: cls(NeuralLinearBandit)(nn.Tanh())]
)
def test_predict_action_decides_and_the_stages_of_an_update_are_called(make):
    calls = []

    def subclass(base):
        class Last(base):
            def _predict_action(self, contextualized_actions, arm=-1):
                return torch.eye(6)[[arm] * 4], torch.ones(4)

            def on_train_start(self):
                calls.append("start")

            def on_train_end(self):
                calls.append(self.theta.abs().sum() > 0)

        return Last

    bandit = play(make(subclass), 2)
    assert calls == ["start", True] * 2
    assert bandit(torch.ones(4, 6, 3), arm=2)[0].argmax(1).tolist() == [2] * 4


class Descent(AbstractBandit[torch.Tensor]):
    def __init__(self, n_features, rate):
        super().__init__(n_features=n_features, train_batch_size=8)
        self.save_hyperparameters({"rate": rate})
        self.model = nn.Linear(self.hparams["n_features"], 1, bias=False)

    def _predict_action(self, contextualized_actions, **kwargs):
        scores = self.model(contextualized_actions)[..., 0]
        return self.selector(scores), torch.ones(len(scores), device=self.device)

    def _update(self, batch, batch_idx):
        loss = nn.functional.mse_loss(self.model(batch[0])[..., 0], batch[2])
        self.log("loss", loss, on_step=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.rate)


def test_a_bandit_of_ones_own_learns_is_saved_and_races():
    bandit = pickle.loads(pickle.dumps(play(Descent(3, 0.1), 15)))
    torch.testing.assert_close(bandit.model.weight[0], WEIGHTS, atol=0.05, rtol=0)
    x = torch.randn(60, 6, 3)
    regret = pullarm.run((x, x @ WEIGHTS), [Descent(3, 0.05), "random"], seeds=1).regret
    assert regret["Descent"] < 0.2 * regret["random"]
    with pytest.raises(TypeError, match="must define _update or record_feedback"):
        type("Half", (AbstractBandit,), {"_predict_action": None})(3)


@pytest.mark.parametrize(
    ("base", "name"),
    [
        (LinearUCBBandit, "_update_precision_matrix"),
        (LinearUCBBandit, "_score"),
        (LinearUCBBandit, "configure_optimizers"),
        (LinearTSBandit, "compute_probabilities"),
        (NeuralLinearBandit, "_score"),
        (NeuralLinearBandit, "retrain_head"),
        (NeuralUCBBandit, "on_save_checkpoint"),
        (AbstractBandit, "train_dataloader"),
    ],
)
def test_an_override_that_would_not_be_called_is_refused_with_the_class(base, name):
    mixin = type("Mixin", (), {name: lambda self: None})
    with pytest.raises(TypeError, match=f"Mine overrides {name}, which would never be called: ."):
        type("Mine", (mixin, base), {})
    with pytest.raises(AttributeError, match=f"has no {name}: ."):
        getattr(base, name)


def test_hparams_that_the_engine_has_read_are_fixed():
    with pytest.raises(TypeError, match="pass it to the constructor"):
        LinearUCBBandit(3).hparams["exploration_rate"] = 5


class Shelf(bandits.AbstractBanditDataBuffer[torch.Tensor, dict]):
    """Has a store of its own, and doubles the rewards."""

    def __init__(self):
        super().__init__(AllDataRetrievalStrategy())
        self.rows = []

    def add_batch(self, contextualized_actions, embedded_actions, rewards, chosen_actions=None):
        self.rows += zip(contextualized_actions, 2 * rewards, strict=True)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return self.rows[index][0][None], None, self.rows[index][1][None], None

    def get_all_data(self):
        contexts, rewards = map(torch.stack, zip(*self.rows, strict=True))
        return contexts, None, rewards, None

    def clear(self):
        self.rows = []


class Doubling(TensorDataBuffer):
    def add_batch(self, contextualized_actions, embedded_actions, rewards, chosen_actions=None):
        super().add_batch(contextualized_actions, None, 2 * rewards, chosen_actions)


@pytest.mark.parametrize("buffer", [Shelf, lambda: Doubling(AllDataRetrievalStrategy())])
def test_a_buffer_of_ones_own_is_what_bandits_learn_from(buffer):
    head = NeuralLinearBandit(nn.Identity(), buffer(), lambda_=0.01, initial_train_steps=12)
    for bandit in (LinearUCBBandit(3, buffer=buffer(), lambda_=0.01), head):
        torch.testing.assert_close(play(bandit, 10).theta.float(), 2 * WEIGHTS, atol=0.05, rtol=0)


def test_a_buffers_columns():
    buffer = play(NeuralUCBBandit(3, [4]), 2).buffer
    assert buffer.contextualized_actions.shape == (8, 1, 3)
    torch.testing.assert_close(
        buffer.contextualized_actions[:, 0] @ WEIGHTS, buffer.rewards.float()
    )


def test_a_selector_goes_on_from_its_state():
    selector, scores = bandits.EpsilonGreedyTopKSelector(2, 0.5), torch.randn(30, 5)
    selector(scores)
    restored = bandits.AbstractSelector.from_state_dict(selector.get_state_dict())
    assert torch.equal(restored(scores), selector(scores))
    with pytest.raises(ValueError, match="no selector of the type 'Other'"):
        bandits.AbstractSelector.from_state_dict({"type": "Other"})


def test_samplers_order_a_data_loader():
    def order(sampler):
        return next(iter(DataLoader(range(9), batch_size=9, sampler=sampler))).tolist()

    assert order(bandits.SortedDataSampler(range(9), lambda i: i % 3)) == [
        0,
        3,
        6,
        1,
        4,
        7,
        2,
        5,
        8,
    ]
    generators = [torch.Generator().manual_seed(4) for _ in range(2)]
    shuffled = order(bandits.RandomDataSampler(range(9), generators[0]))
    assert shuffled == torch.randperm(9, generator=generators[1]).tolist()


@pytest.mark.parametrize("kind", ["Linear", "Quadratic", "Cubic", "Sin", "LinearCombination"])
def test_a_synthetic_datasets_parts_give_its_labels(kind):
    dataset = getattr(datasets, f"{kind}SyntheticDataset")(3, 200, 0, seed=1)
    assert torch.equal(dataset.Phi @ dataset.theta_opt > 0, dataset.y == 1)
    assert torch.equal(dataset.X[7], dataset[7][0][0, :3])
    assert isinstance(dataset, datasets.SyntheticDataset)


class Product(datasets.SyntheticDataset):
    def phi(self, x):
        return x.prod(1, keepdim=True)


class Flipped(datasets.LinearSyntheticDataset):
    def reward(self, idx, action):
        return 3 * (1 - super().reward(idx, action))


def test_a_reward_may_also_be_read_from_the_row():
    class Reading(datasets.LinearSyntheticDataset):
        def reward(self, idx, action):
            return float(self[idx][1][action])

    dataset = Reading(seed=0)
    assert dataset.reward(0, dataset.y[0]) == dataset[0][1].sum() == 1


def test_phi_and_reward_decide_a_datasets_rewards():
    product = pickle.loads(pickle.dumps(original := Product(2, 100, 0)))
    assert torch.equal(product.y, original.y)
    positive = product.X.prod(1) * product.theta_opt > 0
    assert [bool(product[i][1][1]) for i in range(100)] == positive.tolist()
    flipped = Flipped(num_samples=50, seed=0)
    assert flipped[0][1].tolist() == (3 * torch.eye(2))[1 - flipped.y[0]].tolist()
    run = pullarm.run(flipped, "random", seeds=1).runs[0]
    assert run["reward"] + run["regret"] == 150


class Lines(list):
    def log_metrics(self, metrics, step):
        self.append((step, metrics["training_run"], metrics["loss"]))


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_a_logger_gets_one_bandits_losses(backend, caplog):
    def bandit():
        return NeuralUCBBandit(3, nn.Linear(3, 1), train_batch_size=5, backend=backend)

    def logger(lines):
        return benchmark.OnlineBanditLoggerDecorator(lines, enable_console_logging=False)

    waiting = logger(lines := Lines())
    first, second = play(bandit()), play(bandit())
    np.testing.assert_array_equal(lines, first.losses)
    assert (first.logger, second.logger) == (waiting, None)
    loggers = [logger(Lines()), logger(Lines())]
    assert play(bandit()).logger is None
    assert f"{len(loggers)} loggers belong to no bandit" in caplog.text


def test_the_analyzer_repeats_a_runs_own_figures(tmp_path, capsys):
    slips = {"bandit_hparams": {"alpha": 1.0}, "sliding_window_size": 1}
    config = {"dataset": "wheel", "bandit": "lin_ucb", "max_samples": 150} | slips
    assert "the key that acts is exploration_rate" in str(benchmark.run(config, tmp_path).notes)
    analyzer = benchmark.BenchmarkAnalyzer(tmp_path, "again", save_plots=True)
    analyzer.load_metrics(tmp_path / "lightning_logs" / "version_0")
    analyzer.log_metrics()

    def figures(folder):
        lines = (tmp_path / folder / "bandit" / "metrics.txt").read_text().splitlines()[1:]
        return {label: float(number) for label, number in (line.split(": ") for line in lines)}

    assert figures("again") == pytest.approx(figures("results"), rel=1e-4, abs=1e-4)
    assert "Avg Regret (last 100 steps)" in capsys.readouterr().out


def test_the_selector_may_be_named_among_the_hparams():
    def options(**config):
        config |= {"dataset": "wheel", "bandit": "lin_ucb", "max_samples": 5}
        return pullarm.run(calvera=config, out=None).runs[0]["options"]

    assert options(epsilon=0.9, bandit_hparams={"selector": "epsilon_greedy"})["epsilon"] == 0.9
    assert options(k=2, bandit_hparams={"selector": "top_k"})["k"] == 2
    assert not options(epsilon=0.9, bandit_hparams={"selector": "argmax"})["epsilon"]


def test_a_name_that_we_do_without_says_what_to_use():
    with pytest.raises(ImportError, match="a torch module"):
        from pullarm.benchmark import networks  # noqa: F401
    assert bandits.HelperNetwork(nn.Identity(), 3)(torch.ones(2, 3)).shape == (2, 1)
