import pickle
import re
import shutil
import tarfile

import numpy as np
import pytest

from pullarm.datasets import ImdbMovieReviews

BERT = "google-bert/bert-base-uncased"
VOCABULARY = "[PAD] [UNK] [CLS] [SEP] a good film ##s un ##even ##e ##a"


def clean(text):
    text = re.sub(r"(http|www)\S+", "", text.lower())
    return re.sub(r"[^a-z]", " ", re.sub(r"@\w+|#", "", text))


def write(folder, files):
    for name, text in files.items():
        path = folder / "aclImdb" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    (folder / "vocab.txt").write_text(VOCABULARY.replace(" ", "\r\n"))
    return folder


def of_texts(folder, texts, **options):
    files = {f"train/pos/{i:05}_9.txt": text for i, text in enumerate(texts)}
    return ImdbMovieReviews(write(folder, files), **options)


def listing(reviews):
    return [(reviews.text(i), reviews.sort_key(i)) for i in range(len(reviews))]


@pytest.fixture(scope="module")
def bert():
    from transformers import BertTokenizer

    return BertTokenizer.from_pretrained(BERT)


@pytest.mark.parametrize(("partition", "max_len"), [("train", 255), ("test", 700)])
def test_tokens_equal_berts_on_the_real_reviews(data, bert, partition, max_len):
    from huggingface_hub import hf_hub_download

    reviews = ImdbMovieReviews(data, partition, max_len, vocab=hf_hub_download(BERT, "vocab.txt"))
    with tarfile.open(data / "imdb" / "aclImdb_v1.tar.gz") as archive:
        found = [
            (match[1] == "neg", member.name, archive.extractfile(member).read().decode())
            for member in archive
            if (match := re.match(f"aclImdb/{partition}/(pos|neg)/", member.name))
        ]
    expected = list(dict.fromkeys((text, 1 - bad) for bad, _, text in sorted(found)))
    assert listing(reviews) == expected
    texts = [clean(text) for text, _ in expected]
    theirs = bert(texts, truncation=True, padding="max_length", max_length=max_len)
    ours = np.array([contexts for contexts, _ in reviews])
    assert ours.shape == (len(texts), 3, 1, max_len)
    for part, key in enumerate(["input_ids", "attention_mask", "token_type_ids"]):
        np.testing.assert_array_equal(ours[:, part, 0], theirs[key])


@pytest.mark.parametrize("name", ["google-bert/bert-base-cased", "openai-community/gpt2"])
def test_any_tokenizer_may_be_passed(tmp_path, name):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    reviews = of_texts(tmp_path, ["Quite GOOD", "word " * 30], max_len=8, tokenizer=tokenizer)
    expected = tokenizer("quite good")["input_ids"]
    ids, mask, types = reviews[0][0]
    assert ids[mask == 1].tolist() == expected
    assert (ids.shape, types.sum(), reviews[1][0][1].sum()) == ((1, 8), 0, 8)
    with pytest.raises(TypeError, match="vocab"):
        ImdbMovieReviews(tmp_path, tokenizer=name)


def test_cleaning_equals_the_regular_expressions(tmp_path):
    pieces = ["http", "HTTP", "www", "ww", *"@#aZ_7 \n./éß’²×İ\u212a\xa0\x85\u2003中😀"]
    rng = np.random.default_rng(0)
    texts = list(dict.fromkeys("".join(rng.choice(pieces, 14)) for _ in range(1500)))
    reviews = of_texts(tmp_path, texts)
    assert [reviews.text(i, cleaned=True) for i in range(len(texts))] == list(map(clean, texts))


def test_words_are_split_cut_and_padded(tmp_path):
    texts = ["A good films", "unevene unx", "a " * 9, "", "a" * 101]
    reviews = of_texts(tmp_path, texts, max_len=7)
    assert (reviews.context_size, reviews.num_actions) == (7, 2)
    assert [contexts[0][0].tolist() for contexts, _ in pickle.loads(pickle.dumps(reviews))] == [
        [2, 4, 5, 6, 7, 3, 0],
        [2, 8, 9, 10, 1, 3, 0],
        [2, 4, 4, 4, 4, 4, 3],
        [2, 3, 0, 0, 0, 0, 0],
        [2, 1, 3, 0, 0, 0, 0],
    ]


def test_the_vocabulary_is_needed_only_for_tokens(tmp_path):
    reviews = of_texts(tmp_path, ["fine"])
    (tmp_path / "vocab.txt").rename(tmp_path / "words.txt")
    assert reviews.reward(0, 1) == 1
    with pytest.raises(ValueError, match=r"needs vocab\.txt"):
        reviews[0]
    assert ImdbMovieReviews(tmp_path, vocab=tmp_path / "words.txt")[0][0][0][0, 1] == 1
    with pytest.raises(ValueError, match="not a BERT vocabulary"):
        ImdbMovieReviews(tmp_path, vocab=tmp_path / "aclImdb/train/pos/00000_9.txt")


@pytest.mark.parametrize("form", ["folder", "inside", "archive"])
def test_only_the_partitions_reviews_are_read_in_order_and_once(tmp_path, form):
    files = {
        "train/neg/1_1.txt": "same",
        "train/pos/9_9.txt": "\ufeffnine",
        "train/pos/10_9.txt": "same",
        "train/pos/99_9.txt": "same",
        "train/pos/._9_9.txt": b"\0\5",
        "train/unsup/0_0.txt": "unlabelled",
        "train/urls_pos.txt": "addresses",
        "test/pos/0_9.txt": "other half",
    }
    folder = write(tmp_path, files)
    if form == "inside":
        folder = folder / "aclImdb"
    if form == "archive":
        with tarfile.open(folder / "aclImdb_v1.tar.gz", "w:gz") as archive:
            archive.add(folder / "aclImdb", "./aclImdb")
            archive.add(folder / "vocab.txt", "../escaped.txt")
        shutil.rmtree(folder / "aclImdb")
    before = sorted(tmp_path.parent.rglob("*.txt"))
    assert listing(ImdbMovieReviews(folder)) == [("same", 1), ("nine", 1), ("same", 0)]
    assert listing(ImdbMovieReviews(folder, "test")) == [("other half", 1)]
    assert sorted(tmp_path.parent.rglob("*.txt")) == before


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"train/pos/1_9.txt": "good".encode("utf-16")}, r"1_9\.txt: a review must be UTF-8"),
        ({"train/pos/1_9.txt": "a" * 2**21}, "larger than the limit"),
        ({"test/pos/1_9.txt": "good"}, "no reviews in train/pos"),
    ],
)
def test_bad_reviews_are_refused(tmp_path, files, words):
    with pytest.raises(ValueError, match=words):
        ImdbMovieReviews(write(tmp_path, files))


def test_hashed_words(tmp_path):
    texts = [
        "Wonderful plot",
        "the PLOT was wonderfully",
        "isn't wonderful",
        "plot plot acting",
        "a",
    ]
    reviews = of_texts(tmp_path, texts, hash_bits=16, native_features=True)
    rows = np.array([contexts[0] for contexts, _ in reviews])
    assert rows.shape == (5, reviews.context_size) == (5, 2**16)
    np.testing.assert_array_equal(rows[0], rows[1])
    assert rows[0] @ rows[2] == 0
    twice = 1 + np.log(2)
    np.testing.assert_allclose(np.sort(abs(rows[3]))[-2:], [1, twice] / np.hypot(1, twice), 1e-6)
    assert np.count_nonzero(rows, axis=1).tolist() == [2, 2, 2, 2, 0]
