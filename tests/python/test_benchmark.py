"""`BanditBenchmark`, `run` and `run_from_yaml`."""

import numpy as np
import pytest
import yaml

from pullarm.bandits import LinearUCBBandit
from pullarm.benchmark import BanditBenchmark, run_comparison, run_from_yaml
from pullarm.datasets import LinearSyntheticDataset

CONFIG = {
    "dataset": "wheel",
    "bandit": "lin_ucb",
    "max_samples": 120,
    "feedback_delay": 8,
    "seed": 3,
}


class Logger(list):
    def log_metrics(self, metrics, step):
        self.append((step, metrics))


def test_a_config_a_file_and_their_logs_agree(tmp_path):
    benchmark = BanditBenchmark.from_config(CONFIG, logger := Logger())
    benchmark.run()
    (tmp_path / "one.yaml").write_text(yaml.safe_dump(CONFIG))
    results = run_from_yaml(tmp_path / "one.yaml")
    logged = np.loadtxt(
        tmp_path / "lightning_logs/version_0/env_metrics.csv", delimiter=",", skiprows=1
    )
    assert benchmark.regrets.sum() == pytest.approx(results.regret["lin_ucb"][0])
    assert logged[:, 1] == pytest.approx(benchmark.regrets, abs=1e-4)
    assert logged[:, 2] == pytest.approx([metrics["reward"] for _, metrics in logger], abs=1e-4)
    assert (tmp_path / "results/bandit/metrics.txt").exists()


def test_a_comparison_logs_each_value(tmp_path):
    config = CONFIG | {"comparison_key": "feedback_delay", "feedback_delay": [1, 60]}
    assert run_comparison(config, tmp_path).policies == ["1", "60"]
    assert (tmp_path / "60/lightning_logs/version_0/env_metrics.csv").exists()
    with pytest.raises(ValueError, match="run_comparison"):
        BanditBenchmark.from_config(config)


@pytest.mark.parametrize("sampler", ["random", "sorted"])
def test_a_bandit_object_learns(sampler):
    dataset = LinearSyntheticDataset(num_samples=500, seed=3)
    bandit = LinearUCBBandit(dataset.context_size)
    settings = {
        "max_samples": 301,
        "feedback_delay": 4,
        "forward_batch_size": 2,
        "data_sampler": sampler,
    }
    benchmark = BanditBenchmark(bandit, dataset, settings)
    benchmark.run()
    assert (benchmark.rewards + benchmark.regrets).tolist() == [1] * 301
    assert benchmark.regrets.mean() < 0.35


def test_a_pretrained_network_feeds_the_policy(data):
    config = {
        "dataset": "tiny_imagenet",
        "bandit": "neural_linear",
        "network": "resnet18",
        "max_samples": 4,
        "dataset_hparams": {"dest_path": str(data), "split": "val", "max_classes": 2},
    }
    benchmark = BanditBenchmark.from_config(config)
    benchmark.run()
    assert (benchmark.rewards + benchmark.regrets).tolist() == [1] * 4
