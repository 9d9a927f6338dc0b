"""A table with a column of each type, and the ways to store it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from pullarm.datasets import TableDataset


def mixed_frame(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    words = [f"word{i}" for i in range(40)]

    def gappy(values):
        return pd.Series(values).where(rng.random(rows) > 0.1)

    frame = pd.DataFrame(
        {
            "serial": np.arange(rows) + 1,
            "size": gappy(rng.normal(50, 9, rows).round(3)),
            "visits": rng.integers(-5, 9, rows),
            "member": rng.random(rows) < 0.5,
            "city": gappy(rng.choice(["Köln", "São Paulo", "a city with a long name"], rows)),
            "shop_id": rng.choice([17, 404, 9001], rows),
            "seen": gappy(pd.to_datetime(rng.integers(1.6e9, 1.7e9, rows), unit="s")),
            "review": [" ".join(rng.choice(words, 6)) for _ in range(rows)],
            "stay": gappy(pd.to_timedelta(rng.integers(200_000, size=rows), unit="s")),
        }
    )
    noise = rng.random(rows) < 0.2
    return frame.assign(plan=np.where(noise, "trial", np.where(frame.member, "gold", "basic")))


def write_arff(frame, path):
    def declared(column):
        if column.dtype.kind in "if":
            return "numeric"
        if column.dtype.kind == "M":
            return 'date "yyyy-MM-dd HH:mm:ss"'
        values = column.dropna().unique()
        return "string" if len(values) > 9 else "{" + ", ".join(repr(str(v)) for v in values) + "}"

    head = [f"@attribute {name} {declared(column)}" for name, column in frame.items()]
    rows = [",".join("?" if pd.isna(v) else repr(str(v)) for v in row) for row in frame.to_numpy()]
    path.write_text("\n".join(["% made up", "@relation plans", *head, "@data", *rows]))


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "arff": write_arff,
    "parquet": lambda frame, path: frame.set_axis(frame.index[::-1].tolist()).to_parquet(
        path, row_group_size=70
    ),
    "feather": lambda frame, path: frame.to_feather(path),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}
FRAMES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "chunks": lambda frame: pa.Table.from_batches(pa.table(frame).to_batches(37)),
    "one pass": lambda frame: pa.table(frame).to_reader(),
}


def stored(frame, form, folder):
    if form in FRAMES:
        return FRAMES[form](frame)
    WRITERS[form](frame, path := folder / f"table.{form}")
    return path


def matrix(source, label=None, **options):
    """Each row's features and rewards."""
    table = TableDataset(source, label, disjoint=False, **options)
    return np.array([np.concatenate([table[i][0][0], table[i][1]]) for i in range(len(table))])
