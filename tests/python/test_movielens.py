import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pullarm.datasets import MovieLensDataset

SMALL = {"svd_rank": 3, "L": 12, "min_movies": 5, "k": 2}
FIXTURE = Path(__file__).parent.parent / "fixtures" / "movielens-features-1.bin"


def made_up_ratings(seed=0):
    """In no order, with tied counts and tied times."""
    rng = np.random.default_rng(seed)
    users, movies = np.nonzero(rng.random((40, 20)) < 0.5)
    times = rng.integers(1, 30, len(users))
    frame = pd.DataFrame({"userId": users + 1, "movieId": 7 * movies, "rating": 3.5})
    return frame.assign(timestamp=times).iloc[rng.permutation(len(users))]


def save(ratings, folder, version="ml-latest-small", **how):
    (folder / version).mkdir(exist_ok=True)
    ratings.to_csv(folder / version / "ratings.csv", **{"index": False} | how)
    return folder


def reference(ratings, L=200, min_movies=10, k=4, **_):
    """The ratings kept, with their places and whether they are held out; and H and F."""
    counts = ratings.movieId.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    kept = ratings[ratings.movieId.isin(counts.index[:L])]
    kept = kept[kept.groupby("userId").userId.transform("size") >= min_movies]
    threshold = kept.groupby("userId").timestamp.transform(
        lambda times: np.sort(times)[-k - 1] if len(times) > k else -1
    )
    kept = kept.assign(
        row=pd.factorize(kept.userId)[0],
        arm=pd.factorize(kept.movieId)[0],
        held=kept.timestamp > threshold,
    )
    tables = np.zeros((2, kept.row.max() + 1, L))
    tables[kept.held.astype(int), kept.row, kept.arm] = 1
    return kept, *tables


def factors(folder, **options):
    """The users' features, the movies' and the rewards."""
    dataset = MovieLensDataset(folder, outer_product=False, **options)
    contexts, rewards = (np.array(part) for part in zip(*dataset, strict=True))
    rank = dataset.context_size // 2
    return contexts[:, 0, :rank], contexts[0, :, rank:], rewards


def assert_same(left, right):
    for a, b in zip(left, right, strict=True):
        np.testing.assert_array_equal(a, b)


def assert_matches_numpy(folder, ratings, **options):
    users, movies, rewards = factors(folder, **options)
    _, history, future = reference(ratings, **options)
    np.testing.assert_array_equal(rewards, future)
    rank = options.get("svd_rank", 20)
    u, s, vt = np.linalg.svd(history, full_matrices=False)
    signs = np.sign(np.sum(vt[:rank].T * movies, axis=0))
    np.testing.assert_allclose(movies, vt[:rank].T * signs, atol=1e-6)  # float32
    np.testing.assert_allclose(users, (u * s)[:, :rank] * signs, atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"L": 1500, "svd_rank": 4, "min_movies": 60, "k": 9}])
def test_the_real_ratings_factor_as_in_numpy(data, options):
    with zipfile.ZipFile(data / "movielens" / "ml-latest-small.zip") as archive:
        ratings = pd.read_csv(archive.open("ml-latest-small/ratings.csv"))
    assert_matches_numpy(data, ratings, store_features=False, **options)


@pytest.mark.parametrize(
    "change", [{}, {"k": 1}, {"k": 6, "min_movies": 2}, {"L": 20}, {"svd_rank": 12}]
)
def test_every_argument_has_its_effect(tmp_path, change):
    ratings = made_up_ratings()
    assert_matches_numpy(save(ratings, tmp_path), ratings, **SMALL | change)


def test_a_context_is_the_outer_product_of_the_factors(tmp_path):
    users, movies, _ = factors(save(made_up_ratings(), tmp_path), **SMALL)
    dataset = MovieLensDataset(tmp_path, **SMALL)
    assert (dataset.num_actions, dataset.context_size) == (12, 9)
    np.testing.assert_array_equal(dataset[3][0][5], np.outer(users[3], movies[5]).ravel())


def test_changing_held_out_movies_changes_no_feature(tmp_path):
    options = SMALL | {"L": 20}
    ratings = made_up_ratings().sort_values("userId")
    before = factors(save(ratings, tmp_path), **options)
    kept, _, _ = reference(ratings, **options)
    late = kept[kept.held & (kept.userId > 20)]  # every movie has its number by then
    for label, user in late.userId.items():
        unseen = set(ratings.movieId) - set(ratings.movieId[ratings.userId == user])
        ratings.loc[label, "movieId"] = min(unseen)
    after = factors(save(ratings, tmp_path), **options)
    assert_same(before[:2], after[:2])
    assert np.sum(before[2] != after[2]) >= 20


def test_each_version_has_its_own_file(tmp_path):
    small, large = made_up_ratings(1), made_up_ratings(2)
    save(small, tmp_path)
    with pytest.raises(ValueError, match=r"ml-32m\.zip"):
        MovieLensDataset(tmp_path, version="ml-32m")
    with zipfile.ZipFile(tmp_path / "ml-32m.zip", "w") as archive:
        archive.writestr("ml-32m/ratings.csv", large.to_csv(index=False))
    assert_matches_numpy(tmp_path, large, version="ml-32m", **SMALL)
    assert_matches_numpy(tmp_path, small, **SMALL)


@pytest.mark.parametrize(
    "how",
    [
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "lineterminator": "\r\n", "encoding": "utf-8-sig"},
        {"quoting": 1},
        {"header": False},
        {"index": True},
        {"header": ["User ID", "movie_id", "stars", "TIMESTAMP"]},
        {"columns": ["timestamp", "movieId", "userId"]},
    ],
)
def test_ratings_saved_in_another_way_read_the_same(tmp_path, how):
    ratings = made_up_ratings()
    assert_matches_numpy(save(ratings, tmp_path, **how), ratings, **SMALL)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("user,movie\n1,2\n", "line 1: the header"),
        ("1,1,4.0,5\n1,2,4.0\n", "line 2: 3 values"),
        ("1,1,4.0,5\n1,x,4.0,5\n", "line 2: movieId is 'x'"),
        ("1,1,4.0,4294967296\n", "timestamp is '4294967296'"),
        ("67108864,1,4.0,5\n", "userId is '67108864'"),
        ("1,1,4.0,5\n1,2,4.0,5\n1,2,4.0,6\n", "user 1 rates movie 2 twice"),
        ("1,1,4.0,5\n", "L is 2, but only 1"),
        ("1,1,4.0,5\n2,2,4.0,5\n", "lower min_movies"),
        ("", "is empty"),
    ],
)
def test_bad_ratings_are_refused(tmp_path, text, words):
    (tmp_path / "ratings.csv").write_text(text)
    with pytest.raises(ValueError, match=words):
        MovieLensDataset(tmp_path, svd_rank=1, L=2, min_movies=2)


def test_the_rank_is_at_most_the_movies(tmp_path):
    with pytest.raises(ValueError, match="svd_rank is 20; it cannot be above L"):
        MovieLensDataset(tmp_path, L=5)


def test_features_are_cached_on_request_and_damage_is_repaired(tmp_path):
    fresh = factors(save(made_up_ratings(), tmp_path), store_features=False, **SMALL)
    assert not list(tmp_path.rglob("*.bin"))
    assert_same(factors(tmp_path, **SMALL), fresh)
    (cache,) = tmp_path.rglob("*.bin")
    written = cache.read_bytes(), cache.stat().st_ino
    assert_same(factors(tmp_path, **SMALL), fresh)
    assert cache.stat().st_ino == written[1]
    cache.write_bytes(written[0][:-20])
    assert_same(factors(tmp_path, **SMALL), fresh)
    assert cache.read_bytes() == written[0]


def test_a_cache_of_format_1_is_read(tmp_path):
    """The fixture is of the ratings of seed 0, and must win over these."""
    MovieLensDataset(save(made_up_ratings(1), tmp_path), **SMALL)
    shutil.copy(FIXTURE, next(tmp_path.rglob("*.bin")))
    assert_matches_numpy(tmp_path, made_up_ratings(0), **SMALL)


def test_a_read_only_folder_is_left_as_it_is(tmp_path):
    save(made_up_ratings(), tmp_path).chmod(0o555)
    try:
        MovieLensDataset(tmp_path, **SMALL)
        assert [path.name for path in tmp_path.iterdir()] == ["ml-latest-small"]
    finally:
        tmp_path.chmod(0o755)
