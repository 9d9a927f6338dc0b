import inspect
import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Dataset

import pullarm
from pullarm.datasets import WheelBanditDataset


def test_a_wheel_row_is_disjoint_and_pays_by_quadrant():
    wheel = WheelBanditDataset(200, 0.5, 2, 0, 3, 0, 7, 0, seed=1)
    assert (len(wheel), wheel.num_actions, wheel.context_size) == (200, 5, 10)
    for index, (contexts, rewards) in enumerate(wheel):
        x, y = contexts[0, :2]
        expected = [2, 2, 2, 2, 3]
        if np.hypot(x, y) > 0.5:
            expected[2 * (x <= 0) + (y <= 0)] = 7
        assert contexts.dtype == rewards.dtype == np.float32
        np.testing.assert_array_equal(contexts, np.kron(np.eye(5), [x, y]))
        assert rewards.tolist() == expected == [wheel.reward(index, arm) for arm in range(5)]
        assert wheel.sort_key(index) == np.argmax(expected)


def test_the_wheels_deviations_and_seed():
    wheel = WheelBanditDataset(2000, 0, std_small=0.5, std_medium=2, std_large=3, seed=3)
    rewards = np.array([row[1] for row in wheel])
    ranked = np.sort(rewards[:, :4])
    spreads = [ranked[:, :3].std(), rewards[:, 4].std(), ranked[:, 3].std()]
    np.testing.assert_allclose(spreads, [0.5, 2, 3], rtol=0.08)  # 5 standard errors
    first = [WheelBanditDataset(1, 0.5, seed=seed).reward(0, 0) for seed in (3, 3, 4, None, None)]
    assert first[0] == first[1]
    assert len(set(first)) == 4


def test_indices_are_checked():
    wheel = WheelBanditDataset(3, 0.5)
    np.testing.assert_array_equal(wheel[-1][0], wheel[np.int64(2)][0])
    with pytest.raises(IndexError, match="idx"):
        wheel[3]
    with pytest.raises(TypeError, match="idx"):
        wheel[1.0]
    with pytest.raises(IndexError, match="action"):
        wheel.reward(0, 5)


def test_a_pickle_keeps_rows_that_were_drawn_without_a_seed():
    wheel = pullarm.torch.WheelBanditDataset(3, 0.5)
    assert torch.equal(pickle.loads(pickle.dumps(wheel))[2][0], wheel[2][0])


def test_every_dataset_has_a_torch_twin():
    for name in pullarm.datasets.__all__:
        assert issubclass(getattr(pullarm.torch, name), Dataset)
        assert issubclass(getattr(pullarm.torch, name), getattr(pullarm.datasets, name))


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(("workers", "start"), [(0, None), (2, "fork"), (1, "spawn")])
def test_rows_pass_through_a_data_loader(workers, start):
    wheel = WheelBanditDataset(6, 0.5)
    batches = list(DataLoader(wheel, 4, num_workers=workers, multiprocessing_context=start))
    assert [contexts.shape for contexts, _ in batches] == [(4, 5, 10), (2, 5, 10)]
    np.testing.assert_array_equal(batches[1][0][1], wheel[5][0])
    np.testing.assert_array_equal(batches[1][1][1], wheel[5][1])


def test_statlog_matches_its_file(data):
    statlog = pullarm.datasets.StatlogDataset(dest_path=data)
    assert (len(statlog), statlog.num_actions, statlog.context_size) == (58_000, 7, 63)
    *features, label = map(int, (data / "statlog/shuttle.tst").read_text().splitlines()[-1].split())
    assert statlog[-1][0][6, 54:].tolist() == features
    assert statlog[-1][1].tolist() == np.eye(7)[label - 1].tolist()


def test_covertype_reads_the_folder_given(tmp_path):
    (tmp_path / "covtype.data").write_text(",".join(map(str, [*range(54), 3])) + "\n")
    covertype = pullarm.datasets.CovertypeDataset(dest_path=tmp_path)
    assert (len(covertype), covertype.context_size, covertype.sort_key(0)) == (1, 378, 2)
    assert covertype[0][0][1, 54:108].tolist() == list(range(54))


def test_mnist_starts_with_a_five(data):
    mnist = pullarm.torch.MNISTDataset(dest_path=data)
    contexts, rewards = mnist[0]
    assert (len(mnist), contexts.shape, contexts.max()) == (70_000, (10, 7840), 255)
    assert rewards.argmax() == 5


CLASSES = {
    "wheel": "WheelBanditDataset",
    "statlog": "StatlogDataset",
    "covertype": "CovertypeDataset",
    "mnist": "MNISTDataset",
    "movielens": "MovieLensDataset",
    "imdb": "ImdbMovieReviews",
    "tiny_imagenet": "TinyImageNetDataset",
    "synthetic_sin": "SinSyntheticDataset",
    "synthetic_combinatorial": "SyntheticCombinatorialDataset",
}


@pytest.mark.parametrize("name", CLASSES)
def test_keywords_are_the_engines_options(name):
    (component,) = (each for each in pullarm.components("dataset") if each["name"] == name)
    options = {option["name"]: option["default"] for option in component["options"]}
    keywords = inspect.signature(getattr(pullarm.datasets, CLASSES[name])).parameters
    assert keywords.keys() - {"tokenizer", "native_features"} == options.keys()
    for key in options.keys() - {"dest_path", "seed"}:  # whose defaults are Calvera's
        assert keywords[key].default in (options[key], inspect.Parameter.empty)


def test_data_is_searched_and_arms_have_their_names(tmp_path):
    for part in ("trn", "tst"):
        (tmp_path / f"shuttle.{part}").write_text("1 2 3 4 5 6 7 8 9 4\n")
    shuttle = pullarm.datasets.StatlogDataset(data=tmp_path)
    assert (len(shuttle), shuttle.arm_names[shuttle.sort_key(0)]) == (2, "High")
    assert WheelBanditDataset(5, 0.5).arm_names is None
