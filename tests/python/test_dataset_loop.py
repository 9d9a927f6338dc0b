import pytest
import torch
from torch.utils.data import DataLoader, Subset

import pullarm.torch as named
from pullarm.bandits import DiagonalPrecApproxLinearUCBBandit
from pullarm.benchmark import BanditBenchmarkEnvironment


def reviews(data):
    from huggingface_hub import hf_hub_download

    vocab = hf_hub_download("google-bert/bert-base-uncased", "vocab.txt")
    return named.ImdbMovieReviews(data, vocab=vocab)


DATASETS = {
    "wheel": lambda _: named.WheelBanditDataset(20, 0.5),
    "statlog": named.StatlogDataset,
    "covertype": named.CovertypeDataset,
    "mnist": named.MNISTDataset,
    "movielens": lambda data: named.MovieLensDataset(data, store_features=False),
    "imdb": reviews,
    "tiny_imagenet": lambda data: named.TinyImageNetDataset(data, "val"),
    "synthetic": lambda _: named.CubicSyntheticDataset(),
    "combinatorial": lambda _: named.SyntheticCombinatorialDataset(),
}


@pytest.mark.parametrize("name", DATASETS)
def test_the_loop_runs_through_a_dataloader(data, name):
    dataset = DATASETS[name](data)
    bandit = DiagonalPrecApproxLinearUCBBandit(dataset.context_size, n_arms=dataset.num_actions)
    loader = DataLoader(Subset(dataset, range(10)), batch_size=4, num_workers=name == "imdb")
    environment, choices, earned = BanditBenchmarkEnvironment(loader), [], []
    for contexts in environment:
        chosen, _ = bandit.forward(contexts)
        played, rewards = environment.get_feedback(chosen)
        bandit.record_feedback(played, rewards)
        choices += chosen.argmax(1).tolist()
        earned.append(rewards[:, 0])
    assert torch.cat(earned).tolist() == [dataset.reward(*play) for play in enumerate(choices)]
    assert bandit.policy.observations == 10
