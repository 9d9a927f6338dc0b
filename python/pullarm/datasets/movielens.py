"""MovieLens as a recommendation problem."""

from __future__ import annotations

from pullarm._native import Path
from pullarm.datasets.base import NativeDataset


class MovieLensDataset(NativeDataset):
    """A row is a user, and the arms are the `L` most rated movies. A user's last `k` pay 1.

    Users with fewer than `min_movies` of those movies are left out. Their earlier ratings are
    factored to `svd_rank`, and an arm's context is the outer product of the user's and the movie's
    factors or, without `outer_product`, the two in turn. `version` may also be "ml-32m".
    """

    def __init__(
        self,
        dest_path: Path | None = "./data",
        svd_rank: int = 20,
        outer_product: bool = True,
        k: int = 4,
        L: int = 200,
        min_movies: int = 10,
        version: str = "ml-latest-small",
        store_features: bool = True,
        *,
        data: Path | None = None,
    ) -> None:
        super().__init__(
            "movielens",
            dest_path=dest_path,
            data=data,
            svd_rank=svd_rank,
            outer_product=outer_product,
            k=k,
            L=L,
            min_movies=min_movies,
            version=version,
            store_features=store_features,
        )
        self.outer_product = outer_product
