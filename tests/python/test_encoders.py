"""Real pretrained models, on a handful of made-up rows."""

import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import transforms

import pullarm
from pullarm.bandits import LinearUCBBandit, NeuralLinearBandit, NeuralUCBBandit
from pullarm.benchmark import BanditBenchmarkEnvironment, BertWrapper, ResNetWrapper, run_from_yaml
from pullarm.datasets import TableDataset
from pullarm.torch import EncodedDataset, Encoder, ImdbMovieReviews, TinyImageNetDataset
from pullarm.torch._embedding_cache import EmbeddingCache

BERT = "google-bert/bert-base-uncased"
REVIEWS = ["a moving and beautiful film", "superb", "dull from start to finish", "do not bother"]
FIXTURE = Path(__file__).parent.parent / "fixtures" / "embeddings-1.sqlite"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    shutil.copy(hf_hub_download(BERT, "vocab.txt"), root)
    for i, text in enumerate(REVIEWS):
        review = root / "aclImdb" / "train" / ("pos", "neg")[i // 2] / f"{i}_5.txt"
        image = root / "tiny-imagenet-200" / "train" / f"n{i // 2}" / "images" / f"{i}.JPEG"
        review.parent.mkdir(parents=True, exist_ok=True)
        image.parent.mkdir(parents=True, exist_ok=True)
        review.write_text(text)
        blots = np.random.default_rng(i).integers(256, size=(6, 6, 3), dtype=np.uint8)
        Image.fromarray(blots).resize((64, 64)).save(image)
    return root


@pytest.fixture(scope="module")
def reviews(folder):
    return ImdbMovieReviews(folder, max_len=12)


@pytest.fixture(scope="module")
def images(folder):
    return TinyImageNetDataset(folder, max_classes=2)


@pytest.fixture(scope="module")
def resnet():
    return Encoder("resnet18")


@pytest.fixture(scope="module")
def small_bert():
    """Saves a tiny untrained model with the real tokenizer."""
    config = transformers.BertConfig(
        hidden_size=8, num_hidden_layers=2, num_attention_heads=2, intermediate_size=8
    )

    def save(path, seed=0):
        torch.manual_seed(seed)
        transformers.BertModel(config).save_pretrained(path)
        transformers.AutoTokenizer.from_pretrained(BERT).save_pretrained(path)
        return path

    return save


def batch(dataset):
    return next(iter(DataLoader(dataset, batch_size=len(dataset))))[0]


def unit(vectors):
    return torch.nn.functional.normalize(vectors.detach(), dim=-1)


def pictures(folder):
    return [Image.open(path) for path in sorted(folder.rglob("*.JPEG"))]


@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_bert_equals_transformers_one_review_at_a_time(reviews, pooling):
    model = transformers.AutoModel.from_pretrained(BERT)
    encoder = Encoder("bert", "cpu", pooling=pooling, cache=False)
    ours = encoder(batch(reviews))
    assert ours.shape == (4, 1, encoder.width) == (4, 1, 768)
    for text, (vector,) in zip(REVIEWS, ours, strict=True):
        (states,) = model(**encoder.tokenizer(text, return_tensors="pt")).last_hidden_state
        expected = states[0] if pooling == "cls" else states.mean(0)
        torch.testing.assert_close(vector, unit(expected), atol=1e-5, rtol=0)
    assert torch.equal(batch(EncodedDataset(reviews, encoder, [2, 0])), ours[[2, 0]])


def test_resnet_equals_timms_own_pipeline(folder, images, resnet):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    expected = unit(model(torch.stack([transform(each) for each in pictures(folder)])))
    ours = resnet(batch(images))[:, 0]
    assert (ours * expected).sum(1).min() > 0.99  # Pillow rounds the resized image to bytes
    assert (ours @ expected.T).argmax(1).tolist() == [0, 1, 2, 3]


def test_a_vision_model_of_transformers(folder, images, tmp_path):
    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=32
    )
    model = transformers.ViTModel(config).eval()
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    states = model(**processor(pictures(folder), return_tensors="pt")).last_hidden_state
    ours = Encoder(tmp_path)(batch(images))[:, 0]
    torch.testing.assert_close(ours, unit(states.mean(1)), atol=1e-2, rtol=0)


def test_a_timm_model_by_its_own_name_or_from_a_folder(images, resnet, tmp_path):
    for name in ["config.json", "model.safetensors"]:
        shutil.copy(hf_hub_download("timm/resnet18.a1_in1k", name), tmp_path)
    contexts = batch(images)[:1]
    for model in ["resnet18.a1_in1k", tmp_path]:
        torch.testing.assert_close(Encoder(model, cache=False)(contexts), resnet(contexts))


def test_embeddings_are_cached_by_the_weights(reviews, small_bert, tmp_path, monkeypatch):
    model, cache, tokens = small_bert(tmp_path / "model"), tmp_path / "cache", batch(reviews)
    first = Encoder(model, cache=cache)(tokens)
    again = pickle.loads(pickle.dumps(Encoder(model, cache=cache)))
    monkeypatch.setattr(again, "_compute", None)
    assert torch.equal(again(tokens), first)
    assert not torch.equal(Encoder(small_bert(model, seed=1), cache=cache)(tokens), first)
    assert len(list(cache.iterdir())) == 2


def test_a_cache_of_format_1_is_read_and_others_are_left_alone(tmp_path, caplog):
    path = Path(shutil.copy(FIXTURE, tmp_path))
    assert EmbeddingCache(path).get([b"key", b"other"]) == {b"key": b"\0\0\x80?"}
    with closing(sqlite3.connect(path)) as file:
        file.execute("PRAGMA user_version = 2")
    assert EmbeddingCache(path).get([b"key"]) == {}
    path.write_text("no database")
    cache = EmbeddingCache(path)
    cache.put({b"key": b"data"})
    assert (cache.get([b"key"]), path.read_text()) == ({b"key": b"data"}, "no database")
    assert len(caplog.records) == 2


def test_the_wrong_kind_of_input_is_refused(reviews, images, resnet, small_bert, tmp_path):
    text = Encoder(small_bert(tmp_path))
    ids, mask, types = batch(reviews)
    with pytest.raises(TypeError, match="takes images"):
        resnet([ids, mask, types])
    with pytest.raises(TypeError, match="encodes images"):
        EncodedDataset(reviews, resnet)[0]
    with pytest.raises(TypeError, match="token ids"):
        text(batch(images))
    with pytest.raises(ValueError, match="its tokenizer"):
        text((ids + 1, mask, types))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_on_a_gpu(images, resnet):
    contexts = batch(images)
    embeddings = Encoder("resnet18", "cuda", cache=False)(contexts.cuda())
    assert embeddings.is_cuda
    torch.testing.assert_close(embeddings.cpu(), resnet(contexts), atol=1e-2, rtol=0)


def late_regret(bandit, dataset, epochs):
    for _ in range(epochs):
        environment, regret = BanditBenchmarkEnvironment(DataLoader(dataset, batch_size=2)), 0
        for contexts in environment:
            chosen, _ = bandit(contexts)
            regret += environment.compute_regret(chosen).sum()
            bandit.record_feedback(*environment.get_feedback(chosen))
    return regret


def test_bandits_learn_on_top(reviews, images, resnet):
    neural = NeuralLinearBandit(
        "resnet18", n_embedding_size=8, contextualization_after_network=True, n_arms=2, seed=0
    )
    late_regret(neural, images, 2)
    assert neural.n_features == 512
    assert neural.policy.observations == 8
    linear = LinearUCBBandit(images.context_size, n_arms=2, lambda_=0.01, encoder=resnet)
    assert late_regret(linear, images, 20) == 0
    assert linear.state_dict()["state"]["encoder"] is resnet


def test_the_wrappers_give_their_models_embeddings(reviews, images, small_bert, tmp_path):
    model, tokens = transformers.BertModel.from_pretrained(small_bert(tmp_path)), batch(reviews)
    expected = model(*(part[:, 0] for part in tokens)).last_hidden_state[:, 0]
    torch.testing.assert_close(BertWrapper(model)(*tokens), expected)
    examples = [{"input_ids": row} for row in tokens[0]]
    assert torch.equal(reviews.get_data_collator()(examples)["input_ids"], tokens[0])

    wrapper = ResNetWrapper(timm.create_model("test_resnet", num_classes=0))
    resize = transforms.Resize(235, transforms.InterpolationMode.BICUBIC)
    pixels = transforms.CenterCrop(224)(resize(batch(images).view(-1, 3, 64, 64)))
    expected = wrapper.dim_reduction(wrapper.network(pixels))
    torch.testing.assert_close(wrapper(batch(images)), expected)


def test_encoders_are_fine_tuned_as_the_bandit_plays(reviews, images, small_bert, tmp_path):
    text = NeuralUCBBandit(12, small_bert(tmp_path), weight_decay=1e-5, n_arms=2, fine_tune=True)
    wrapper = ResNetWrapper(timm.create_model("test_resnet", num_classes=0), 8)
    image = NeuralLinearBandit(wrapper, contextualization_after_network=True, n_arms=2)
    for bandit, dataset in [(text, reviews), (image, images)]:
        before = next(bandit.trained_network().network.parameters())
        late_regret(bandit, dataset, 1)
        assert not torch.equal(next(bandit.theta_t.network.parameters()), before)
    assert not image.theta_t.network.bn1.running_mean.any()


def test_runs_and_files_give_a_fine_tuned_model_its_tokens(
    folder, reviews, small_bert, tmp_path, cli, monkeypatch
):
    model, seen, forward = str(small_bert(tmp_path / "model")), set(), BertWrapper.forward

    def watched(self, *tokens):
        seen.update(map(tuple, tokens[0].tolist()))
        return forward(self, *tokens)

    monkeypatch.setattr(BertWrapper, "forward", watched)
    (file := tmp_path / "experiment.yaml").write_text(
        f"dataset: imdb\ndataset_hparams: {{dest_path: {folder}, max_len: 12}}\n"
        f"bandit: neural_linear\nnetwork: {model}\nfine_tune: true\n"
    )
    named = "neural_ts", {"network": model, "fine_tune": True}
    for play in [
        lambda: pullarm.run(reviews, [named, "auto"], seeds=1),
        lambda: run_from_yaml(file),
    ]:
        seen.clear()
        assert not play().failures
        assert seen == set(map(tuple, batch(reviews)[0][:, 0].tolist()))
    assert "run_from_yaml" in cli.refusal("run", file)


def test_without_an_encoder_token_ids_are_only_names(reviews):
    bandit = LinearUCBBandit(64, n_arms=2)
    assert late_regret(bandit, reviews, 10) == 0
    ids = np.array([[[7, 30000, 0]], [[30000, 7, 5]], [[8, 30001, 0]]])
    bags = bandit._as_rows((ids, np.tile([1, 1, 0], (3, 1, 1))))[:, 0]
    np.testing.assert_allclose(bags @ bags[0], [1, 1, 0], atol=1e-6)


def test_runs_take_an_encoder_for_all_policies_or_as_one_network(
    folder, reviews, small_bert, tmp_path
):
    model = str(small_bert(tmp_path / "model"))
    by_hand = pullarm.run(EncodedDataset(reviews, model), "lin_ts", seeds=20).runs
    by_setting = pullarm.run("imdb", "lin_ts", seeds=20, data=folder, encoder=model).runs
    assert [run["regret"] for run in by_setting] == [run["regret"] for run in by_hand]
    mixed = pullarm.run(reviews, [("neural_ts", {"network": model}), "random"], seeds=1).runs
    assert [run["options"].get("encoder") for run in mixed] == [model, None]
    with pytest.raises(ValueError, match="wheel has no text or images"):
        pullarm.run("wheel", "random", encoder=model)


def test_an_experiment_file_embeds_only_what_it_plays(folder, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("PULLARM_CACHE", str(tmp_path))
    (file := tmp_path / "experiment.yaml").write_text(
        f"dataset: tiny_imagenet\ndataset_hparams: {{dest_path: {folder}, max_classes: 2}}\n"
        "bandit: neural_linear\nnetwork: resnet18\ndevice: cuda\nmax_samples: 2\n"
    )
    (run,) = pullarm.run(file).runs
    assert (run["rounds"], run["options"]["encoder"]) == (2, "resnet18")
    with closing(sqlite3.connect(next(tmp_path.rglob("*.sqlite")))) as cache:
        assert cache.execute("SELECT count(*) FROM entries").fetchone() == (2,)
    assert "needs the Python package" in cli.refusal("run", file)


def test_a_tables_text_is_embedded_and_embedded_again_when_served(cli, tmp_path):
    """The served questions share no telling word with those trained on."""
    topics = {
        "cook": ["bake bread", "roast a chicken", "boil pasta", "make a soup", "fry an egg"],
        "coder": ["sort a list in Python", "fix a compiler error", "write an SQL query", "use git"],
    }
    asks = [
        "How do I {}?",
        "Please help me {}",
        "What is the best way to {}?",
        "I need to {} today",
    ]
    rows = [f"{ask.format(task)},{arm}" for arm in topics for task in topics[arm] for ask in asks]
    (path := tmp_path / "questions.csv").write_text("\n".join(["question,expert", *rows * 6]))
    options = {"label": "expert", "types": {"question": "text"}}
    model = "sentence-transformers/all-MiniLM-L6-v2"
    table = TableDataset(path, **options, encoder=model, disjoint=False)
    expected = Encoder(model).embed_texts(["How do I bake bread?"])
    np.testing.assert_allclose(table[0][0], expected, atol=1e-6)
    for source, keywords in [(path, options), (TableDataset(path, **options), {})]:
        pullarm.run(source, "lin_ucb", seeds=1, encoder=model, save=tmp_path / "p", **keywords)
        policy = pullarm.Policy.load(tmp_path / "p", resume=True)
        assert policy.columns == {"question": "embedding"}
        new = ["Which spices suit grilled salmon?", "Why does my JavaScript function crash?"]
        assert list(policy.choose([{"question": q} for q in new], explore=False)) == list(topics)
    with pytest.raises(ValueError, match=r"no column of free text.*types="):
        TableDataset(path, "expert", encoder=model)
    flags = ["--label", "expert", "--set", "types={question: text}", "--encoder", model]
    assert "pip install 'pullarm[encoders]'" in cli.refusal("run", path, *flags)
