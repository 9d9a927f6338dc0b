"""Neural bandits whose network torch trains, against the engine and against plain autograd."""

import copy
import pickle

import numpy as np
import pytest
import torch
from torch import nn

import pullarm
from pullarm.bandits import (
    AllDataRetrievalStrategy,
    EpsilonGreedySelector,
    NeuralLinearBandit,
    NeuralTSBandit,
    NeuralUCBBandit,
    SlidingWindowRetrievalStrategy,
    TensorDataBuffer,
    TopKSelector,
)
from pullarm.benchmark import BanditBenchmark
from pullarm.torch import QuadraticSyntheticDataset, _confidence

ARMS, WIDTH = 3, 4
KINDS = [NeuralUCBBandit, NeuralTSBandit, NeuralLinearBandit]


@pytest.fixture(autouse=True)
def _seeded():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def mlp(*middle, inputs=WIDTH, outputs=1):
    return nn.Sequential(nn.Linear(inputs, 12), *(middle or [nn.ReLU()]), nn.Linear(12, outputs))


def make(kind, *middle, **options):
    options = {"weight_decay": 1e-4, "learning_rate": 0.01} | options
    if kind is NeuralLinearBandit:
        return kind(mlp(*middle, outputs=6), **options)
    return kind(WIDTH, mlp(*middle), **options)


def flat(network):
    return nn.utils.parameters_to_vector(network.parameters()).detach().cpu()


def play(bandit, contexts):
    """Batches [n][K][WIDTH], whose arms pay the square of their first feature."""
    choices, regrets = [], []
    for batch in contexts:
        chosen = bandit(batch)[0].bool()
        played = batch[chosen].reshape(len(batch), -1, WIDTH)
        bandit.record_feedback(played, played[..., 0] ** 2)
        choices.append(chosen.tolist())
        regrets.append((batch[..., 0] ** 2).amax(1).mean() - (played[..., 0] ** 2).mean())
    return choices, torch.stack(regrets)


def rounds(count, size=1):
    return 2 * torch.rand(count, size, ARMS, WIDTH) - 1


SCHEDULE = {
    "train_batch_size": 8,
    "learning_rate": 0.01,
    "learning_rate_decay": 0.9,
    "learning_rate_scheduler_step_size": 2,
    "weight_decay": 0.01,
    "gradient_clip_val": 0.5,
    "max_steps": 3,
    "early_stop_threshold": 0.03,
    "initial_train_steps": 10,
    "min_samples_required_for_training": 5,
    "seed": 3,
}


def both_paths(build):
    pair = [
        build(TensorDataBuffer(SlidingWindowRetrievalStrategy(30), 40), backend)
        for backend in ("auto", "torch")
    ]
    assert [bandit._torch is None for bandit in pair] == [True, False]
    return pair


def assert_same_training(engine, in_torch):
    np.testing.assert_allclose(in_torch.losses, engine.losses, rtol=1e-3)
    assert len(engine.losses) > 20
    torch.testing.assert_close(flat(in_torch.theta_t), flat(engine.theta_t), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("k", "warm_start"), [(1, True), (2, False)])
def test_both_paths_make_the_same_choices_and_learn_the_same_weights(k, warm_start):
    network, contexts = mlp(), rounds(30, 2)
    pair = both_paths(
        lambda buffer, backend: NeuralUCBBandit(
            WIDTH,
            network,
            buffer,
            TopKSelector(k),
            warm_start=warm_start,
            backend=backend,
            **SCHEDULE,
        )
    )
    assert play(pair[0], contexts)[0] == play(pair[1], contexts)[0]
    assert_same_training(*pair)
    torch.testing.assert_close(pair[1].Z_t, pair[0].Z_t, rtol=1e-3, atol=0)


def test_both_paths_put_a_shared_context_in_its_arms_block():
    network = mlp(inputs=ARMS * WIDTH)
    pair = both_paths(
        lambda buffer, backend: NeuralUCBBandit(
            WIDTH, network, buffer, n_arms=ARMS, backend=backend, **SCHEDULE
        )
    )
    for x in torch.randn(50, 1, 1, WIDTH):
        first, second = (bandit(x)[0] for bandit in pair)
        assert torch.equal(first, second)
        for bandit in pair:
            bandit.record_feedback(x, x[:, :, first.argmax()])
    assert_same_training(*pair)


def test_both_paths_draw_from_the_same_distribution():
    network, x = mlp(), rounds(1)[0].expand(3000, -1, -1)
    shares = [
        NeuralTSBandit(
            WIDTH, network, exploration_rate=0.02, num_samples_per_arm=2, backend=backend
        )(x)[0]
        for backend in ("auto", "torch")
    ]
    torch.testing.assert_close(*(each.float().mean(0) for each in shares), atol=0.04, rtol=0)


@pytest.mark.parametrize("after", [False, True])
def test_both_paths_fit_and_draw_from_the_same_head(after):
    network, heads = mlp(outputs=5), ARMS if after else 1
    engine, in_torch = both_paths(
        lambda buffer, backend: NeuralLinearBandit(
            network,
            buffer,
            contextualization_after_network=after,
            n_arms=ARMS if after else None,
            backend=backend,
            **SCHEDULE,
        )
    )
    contexts = rounds(31, 2)[:, :, : 1 if after else ARMS]
    for i, x in enumerate(contexts):
        chosen = engine(x)[0]
        assert torch.equal(in_torch(x)[0], chosen)
        if i == 0:  # the layer that predicts rewards starts from other draws
            last = torch.tensor(engine.policy.inspect("parameters")[len(flat(network)) :]).float()
            in_torch._helper_network.linear_head.load_state_dict(
                {"weight": last[None, : heads * 5], "bias": last[[heads * 5]]}
            )
        played = x if after else x[chosen.bool()][:, None]
        for bandit in (engine, in_torch):
            bandit.record_feedback(played, played[:, :, 0] ** 2)
    assert_same_training(engine, in_torch)
    for part in ("theta", "b", "precision_matrix"):
        torch.testing.assert_close(
            getattr(in_torch, part), getattr(engine, part), atol=1e-3, rtol=0
        )


class Formula(nn.Module):
    def __init__(self, formula, **layers):
        super().__init__()
        self.formula, self.layers = formula, nn.ModuleDict(layers)

    def forward(self, *x):
        return self.formula(*x, **dict(self.layers.items()))


def hooked():
    network = mlp()
    network[0].register_forward_hook(lambda _layer, _x, y: 2 * y)
    return network


def partly_frozen():
    network = mlp()
    network[0].requires_grad_(False)
    return network


def cnn():
    return nn.Sequential(
        nn.Unflatten(1, (1, 2, 2)),
        nn.Conv2d(1, 4, 3, padding=2),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.Conv2d(4, 2, 2, stride=2, groups=2, bias=False),
        nn.Flatten(),
        nn.Linear(8, 1),
    )


def two(formula, a=None):
    return Formula(formula, a=a or nn.Linear(4, 4), b=nn.Linear(4, 1))


MODULES = {
    "tanh and dropout": (lambda: mlp(nn.Tanh(), nn.Dropout()), "by_layer"),
    "cnn": (cnn, "by_layer"),
    "hooked": (hooked, "by_layer"),
    "partly frozen": (partly_frozen, "by_layer"),
    "double": (lambda: mlp(nn.Tanh()).double(), "by_layer"),
    "lazy": (lambda: nn.Sequential(nn.LazyLinear(3), nn.GELU(), nn.LazyLinear(1)), "by_layer"),
    "sequence": (
        lambda: two(lambda x, a, b: b(a(x[..., None]).sin().sum(1)), nn.Linear(1, 4)),
        "by_layer",
    ),
    "layer norm": (lambda: mlp(nn.LayerNorm(12)), "vectorized"),
    "a layer run twice": (lambda: two(lambda x, a, b: b(a(a(x).tanh()))), "vectorized"),
    "weights used again": (lambda: two(lambda x, a, b: b(a(x).tanh() @ a.weight)), "vectorized"),
    "an unused layer": (lambda: two(lambda x, a, b: b(x)), "vectorized"),
    "branching": (lambda: two(lambda x, a, b: b(a(x)) if x.max() < 9 else b(x)), "looped"),
}


@pytest.mark.parametrize("name", MODULES)
def test_scores_and_z_follow_autograd(name):
    build, method = MODULES[name]
    seen = []

    class Watched(NeuralUCBBandit):
        def _score(self, f_t_a, exploration_terms):
            seen.append((f_t_a, exploration_terms))
            return super()._score(f_t_a, exploration_terms)

    bandit = Watched(WIDTH, build(), weight_decay=0.5, exploration_rate=3, learning_rate=0.05)
    play(bandit, rounds(2, 4))
    network, z, x = bandit.trained_network(), bandit.Z_t, rounds(1, 2)[0]
    with torch.inference_mode():
        chosen = bandit(x)[0].flatten().bool()
    weights = [each for each in network.parameters() if each.requires_grad]
    outputs = [network(row[None].to(weights[0].dtype)).sum() for row in x.flatten(0, 1)]
    gradients = [torch.autograd.grad(each, weights, materialize_grads=True) for each in outputs]
    squares = torch.stack([torch.cat([g.flatten() for g in row]) for row in gradients]).float() ** 2
    torch.testing.assert_close(seen[-1][0].flatten(), torch.stack(outputs).float())
    torch.testing.assert_close(seen[-1][1].flatten(), (1.5 * squares / z).sum(1).sqrt())
    torch.testing.assert_close(bandit.Z_t, z + squares[chosen].sum(0))
    assert bandit._torch._method == method


def test_rows_beyond_the_memory_for_gradients_go_in_chunks(monkeypatch):
    whole, contexts = make(NeuralUCBBandit, nn.Tanh()), rounds(3, 3)
    chunked, choices = copy.deepcopy(whole), play(whole, contexts)[0]
    monkeypatch.setattr(_confidence, "_MOST_NUMBERS", 2 * whole.total_params)
    assert play(chunked, contexts)[0] == choices
    torch.testing.assert_close(chunked.Z_t, whole.Z_t)


@pytest.mark.parametrize("kind", KINDS)
def test_learns_with_dropout_and_batch_norm_and_resumes_exactly(kind):
    bandit = make(kind, nn.BatchNorm1d(12), nn.ELU(), nn.Dropout(0.05), train_batch_size=47)
    play(bandit, rounds(1))  # a minibatch of one row
    assert play(bandit, rounds(35, 8))[1][-10:].mean() < 0.1  # a random choice loses 0.27
    restored, contexts = pickle.loads(pickle.dumps(bandit)), rounds(3, 4)
    before = torch.get_rng_state()
    assert play(restored, contexts)[0] == play(bandit, contexts)[0]
    assert torch.equal(flat(restored.theta_t), flat(bandit.theta_t))
    assert torch.equal(torch.get_rng_state(), before)
    assert bandit.theta_t[1].running_mean.abs().min() > 0
    assert b"pullarm.torch._" not in pickle.dumps(bandit)


@pytest.mark.parametrize("kind", KINDS)
def test_a_tuple_of_shared_inputs_keeps_its_types(kind):
    embeds = kind is NeuralLinearBandit
    network = Formula(
        lambda ids, sign, table: table(ids).sum(1) * sign, table=nn.Embedding(2, 4 if embeds else 2)
    )
    options = {"n_arms": 2, "learning_rate": 0.1, "weight_decay": 1e-3, "seed": 0}
    if embeds:
        bandit = kind(network, contextualization_after_network=True, **options)
    else:
        bandit = kind(1, network, exploration_rate=100, **options)
    given = flat(network)
    for ids in torch.randint(2, (25, 8, 1, 1)):
        contexts = [ids, torch.ones(8, 1, 1)]
        right = bandit(contexts)[0].argmax(1) == ids.flatten()
        bandit.record_feedback(contexts, right[:, None])
    assert right.sum() >= 7
    assert torch.equal(flat(network), given)


class EveryOther:
    def get_training_indices(self, total_samples):
        return torch.arange(0, total_samples, 2)


def test_a_strategy_of_ones_own_picks_what_a_pass_sees():
    bandit = NeuralUCBBandit(WIDTH, network := mlp(), TensorDataBuffer(EveryOther()))
    x, r = torch.randn(6, 1, WIDTH), torch.rand(6, 1)
    bandit.record_feedback(x, r)
    assert bandit.losses[0, 2] == pytest.approx(((network(x[::2, 0]) - r[::2]) ** 2).mean().item())


def tanh(**sizes):
    return mlp(nn.Tanh(), **sizes)


@pytest.mark.parametrize(
    ("build", "arms", "words"),
    [
        (lambda: NeuralUCBBandit(4, tanh(inputs=5)), 3, r"cannot take the contexts, \[n\]\[4\]"),
        (lambda: NeuralUCBBandit(5, tanh()), 3, r"\(1, 3, 4\); it must be \[n\]\[arms\]\[5\]"),
        (lambda: NeuralTSBandit(4, tanh(outputs=2)), 3, "has 2 outputs, but a reward needs 1"),
        (lambda: NeuralUCBBandit(4, tanh(), n_arms=3), 1, r"give 3 outputs, or .* \[n\]\[12\]"),
        (lambda: NeuralUCBBandit(4, nn.LSTM(4, 1)), 3, "returns a tuple"),
        (lambda: NeuralUCBBandit(4, two(lambda x, a, b: b(x).sum())), 3, r"the shape \(\)"),
        (lambda: NeuralUCBBandit(4, mlp().requires_grad_(False)), 3, "no parameters to train"),
        (lambda: NeuralLinearBandit(tanh(outputs=2), None, 3), 3, "n_embedding_size is 3"),
        (lambda: NeuralLinearBandit(tanh(), n_arms=3), 1, "contextualization_after_network=True"),
    ],
)
def test_a_module_that_does_not_fit_is_reported_with_the_shapes(build, arms, words):
    with pytest.raises(ValueError, match=words):
        build()(torch.ones(1, arms, WIDTH))


@pytest.mark.parametrize("kind", KINDS)
def test_divergence_is_an_error_that_names_the_option(kind):
    with pytest.raises(RuntimeError, match=r"diverged.*Lower learning_rate \(now 1e\+12\)"):
        play(make(kind, nn.ELU(), learning_rate=1e12), rounds(10))
    with pytest.raises(RuntimeError, match=r"diverged.*Lower learning_rate"):
        play(make(kind, nn.Tanh(), learning_rate=1e6), rounds(30))


def test_a_dead_network_is_an_error():
    bandit = make(NeuralUCBBandit, nn.Threshold(99, 0), early_stop_threshold=None)
    play(bandit, rounds(1, 4))
    bandit._torch.schedule.ill_steps = 998
    with pytest.raises(RuntimeError, match="every context looks the same"):
        play(bandit, rounds(3, 4))


def test_modules_and_bandits_race_in_a_run(tmp_path):
    x = np.random.default_rng(0).normal(0, 1, (250, WIDTH))
    data = 1000 + 50 * x, (x[:, 0] > 0) + (x[:, 0] > 1).astype(int)
    quick = {
        "learning_rate": 0.03,
        "initial_train_steps": 0,
        "min_samples_required_for_training": 16,
    }
    policies = {
        "heads": ("neural_ucb", {"network": mlp(outputs=ARMS), **quick}),
        "blocks": ("neural_linear", {"network": tanh(inputs=ARMS * WIDTH, outputs=6), **quick}),
        "object": NeuralTSBandit(
            ARMS * WIDTH,
            mlp(inputs=ARMS * WIDTH),
            None,
            EpsilonGreedySelector(),
            weight_decay=1e-4,
            **quick,
        ),
    }
    settings = {"seeds": 1, "set": {"scale": "standard"}, "jobs": 2}
    results = pullarm.run(data, policies, save=tmp_path / "best", **settings)
    assert all(run["regret"] < 0.65 * 250 * 2 / 3 for run in results.runs), results
    assert [run["options"]["epsilon"] for run in results.runs] == [None, None, 0.1]
    assert pullarm.Policy.load(tmp_path / "best").observations == 250
    with pytest.raises(ValueError, match=r"4 features, or 12 .* but the bandit takes 5"):
        pullarm.run(data, NeuralUCBBandit(5, tanh(inputs=5)))
    play(used := make(NeuralUCBBandit), rounds(1))
    with pytest.raises(ValueError, match="starts afresh"):
        pullarm.run(data, used)


def test_stored_runs_belong_to_the_modules_weights(tmp_path):
    def code(network):
        bandit = NeuralUCBBandit(10, network)
        return pullarm.run("wheel", bandit, 5, 1, out=tmp_path).runs[0]["options"]["class_code"]

    network = tanh(inputs=10)
    assert code(network) == code(copy.deepcopy(network)) != code(tanh(inputs=10))


def test_a_benchmark_passes_on_the_trainers_options():
    bandit = NeuralUCBBandit(
        4,
        tanh(),
        TensorDataBuffer(AllDataRetrievalStrategy()),
        train_batch_size=2,
        early_stop_threshold=None,
    )
    settings = {"max_samples": 40, "feedback_delay": 10, "max_steps": 3, "device": "cpu"}
    BanditBenchmark(bandit, QuadraticSyntheticDataset(seed=0), settings).run()
    assert bandit.losses[:, 1].tolist() == np.arange(4).repeat(3).tolist()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("kind", KINDS)
def test_on_a_gpu(kind):
    here, contexts = make(kind, nn.Tanh(), seed=0), rounds(6, 4)
    there = copy.deepcopy(here).to("cuda")
    assert play(there, contexts.cuda())[0] == play(here, contexts)[0]
    assert next(there.theta_t.parameters()).is_cuda
    torch.testing.assert_close(flat(there.theta_t), flat(here.theta_t), atol=1e-3, rtol=0)
    restored = pickle.loads(pickle.dumps(there))
    assert restored.device.type == "cuda"
    assert play(restored.to("cpu"), contexts)[0] == play(here, contexts)[0]
    assert make(kind, nn.Tanh(), device="cuda")(contexts[0])[0].is_cpu


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_without_a_gpu_cuda_means_the_cpu(caplog):
    assert make(NeuralUCBBandit, nn.Tanh(), device="cuda").device.type == "cpu"
    assert "no CUDA device" in caplog.text


@pytest.mark.parametrize("change", [torch.Tensor.zero_, lambda w: w.requires_grad_(False)])
def test_a_change_to_the_engines_copy_is_not_lost_in_silence(change):
    bandit, contexts = make(NeuralUCBBandit), torch.ones(1, ARMS, WIDTH)
    assert len(flat(bandit.theta_t))
    bandit(contexts)
    with torch.no_grad():
        change(bandit.theta_t[0].weight)
    with pytest.raises(ValueError, match='backend="torch"'):
        bandit(contexts)


@pytest.mark.parametrize("unit", [nn.GELU, nn.ReLU])
def test_a_module_that_diverges_costs_only_its_own_runs(unit):
    rows = np.random.default_rng(0).normal(size=(100, ARMS, WIDTH))
    wild = ("neural_ucb", {"network": mlp(unit()), "learning_rate": 1e20})
    results = pullarm.run((rows, rows[..., 0]), {"wild": wild, "tame": "lin_ucb"}, seeds=1)
    assert len(results.failures) == 1
    assert "diverged" in str(results.failures)
    assert results.regret["tame"][0] < 20
