"""The main job: policies against a dataset, over seeds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from pullarm import _encoders, _files, custom
from pullarm._components import options_of
from pullarm._frames import is_frame
from pullarm._native import (
    Observer,
    Path,
    Pointer,
    Progress,
    check,
    create,
    encode,
    ffi,
    lib,
    to_value,
)
from pullarm.policy import Policy
from pullarm.results import Results

_encoders.install()
_files.install()

_FEW_ARMS = 20


def run(
    dataset: Any = None,
    policies: Any = None,
    rounds: int | str | None = None,
    seeds: int | range | None = None,
    *,
    executor: Any = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Results:
    """Compares policies on a dataset, in C and on every core. Ctrl-C stops it.

    `dataset` is a name, a file, a folder of tables, a data frame, a dataset object, or arrays
    `(X, y)`: features [n][d] or [n][K][d], with labels [n] or every arm's rewards [n][K]. A list of
    those is several problems, which `Results.summary` sums up.

    `policies` is one policy, a list of them, or a dict from labels to them. A policy is a name,
    "always:ARM", a class of your own (see `pullarm.custom`), a pair of a name or a class and its
    options, or an untrained `Policy`, which lends its name and options.

    `seeds` is their number, or a range. `progress(task, done, total)` is called several times a
    second. `pullarm list run` shows the other settings, such as `set={"scale": "standard"}`,
    `sweep` and `out`. An option of a table or of a policy, such as `label`, may be a keyword too.
    With an `executor`, a Dask client or one from `concurrent.futures`, the runs are played by its
    workers, with the same results.

    A run that fails is logged and listed in `Results.failures`, unless Python code raised.
    """
    if isinstance(seeds, range):
        if seeds.step != 1 or "seed" in settings:
            raise ValueError("a range of seeds must have the step 1, and takes the place of seed")
        settings["seed"], seeds = seeds.start, len(seeds)
    dataset, settings = _with_tables(dataset, _with_options(settings, "run", "dataset_options"))
    if executor is None:
        with Observer(progress) as observer:
            arguments = _arguments(dataset, policies, rounds, seeds, settings)
            return Results(create("pullarm_results", lib.pullarm_run_on, *arguments, observer))

    from pullarm._executor import spread

    out = settings.get("out")
    settings = {"jobs": 1} | settings | ({"out": os.path.abspath(out)} if out else {})
    opener = partial(_open_experiment, dataset, policies, rounds, seeds, settings)
    return _published(spread(executor, opener, progress), out)


def report(*folders: Path, out: Path | None = None) -> Results:
    """Merges result folders, as `pullarm report` does, but writes only if given `out`."""
    names = [ffi.new("char[]", encode(folder, "folders")) for folder in folders]
    with Observer() as observer:
        merged = create("pullarm_results", lib.pullarm_results_load, names, len(names), observer)
    return _published(merged, out)


def _published(results: Pointer, folder: Path | None) -> Results:
    if folder is not None:
        with Observer() as observer:
            check(lib.pullarm_results_publish(results, encode(folder, "out"), observer))
    return Results(results)


def _with_options(settings: dict[str, Any], job: str, table_key: str) -> dict[str, Any]:
    """The settings, with those that are really a table's or a policy's options in their place."""
    own, policies = options_of(job), options_of(kind="policy")
    table = options_of("table", "dataset")
    placed = {
        key: value for key, value in settings.items() if key in own or key not in table | policies
    }
    for key in settings.keys() - placed.keys():
        place = table_key if key in table else "set"
        placed[place] = {**placed.get(place, {}), key: settings[key]}
    return placed


class _Several(list[Any]):
    """Datasets, as opposed to the two arrays or the rows of one."""


def _is_named(dataset: object) -> bool:
    return isinstance(dataset, str | os.PathLike | dict)


def _are_several(items: object, settings: dict[str, Any]) -> bool:
    """Two frames are `(X, y)`, unless the settings name a table's answers. Pairs are one dataset's
    rows, unless that would have many arms and fewer rows."""
    if not isinstance(items, list | tuple):
        return False
    if items and all(map(is_frame, items)):
        return len(items) != 2 or bool(settings.get("dataset_options"))
    if items and all(map(_is_array_pair, items)):
        return min(len(y) for _, y in items) > max(len(items), _FEW_ARMS)
    return not items or any(_is_named(item) or _is_dataset_object(item) for item in items)


def _is_array_pair(item: object) -> bool:
    return (
        isinstance(item, list | tuple)
        and len(item) == 2
        and len(getattr(item[0], "shape", ())) >= 2
        and hasattr(item[1], "__len__")
    )


def _is_dataset_object(item: object) -> bool:
    indexed = hasattr(item, "__getitem__") and hasattr(item, "__len__")
    array = isinstance(item, Sequence) or hasattr(item, "shape") or hasattr(item, "__array__")
    return indexed and not array and not is_frame(item)


def _with_tables(dataset: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """`_with_table` for each of several. The tables' options stay for the files among them."""
    if not _are_several(dataset, settings):
        return _with_table(dataset, settings)
    several, used = _Several(), set[str]()
    for item in dataset:
        opened, rest = (item, settings) if isinstance(item, dict) else _with_table(item, settings)
        several.append(opened)
        used |= settings.keys() - rest.keys()
    if any(map(_is_named, several)):
        return several, settings
    return several, {key: value for key, value in settings.items() if key not in used}


def _with_table(dataset: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Opens a frame as a table, and embeds the text of one that is open already."""
    in_memory = is_frame(dataset) or is_frame(settings.get("dataset_options", {}).get("items"))
    if not in_memory and (not settings.get("encoder") or isinstance(dataset, str | list | None)):
        return dataset, settings
    from pullarm.datasets import TableDataset

    embedding = {key: settings.get(key) for key in ("encoder", "device")}
    rest = {key: value for key, value in settings.items() if key not in embedding}
    if in_memory:
        return TableDataset(dataset, **embedding | rest.pop("dataset_options", {})), rest
    return (
        (dataset._embedded(**embedding), rest)
        if isinstance(dataset, TableDataset)
        else (dataset, settings)
    )


def _arguments(
    dataset: Any, policies: Any, rounds: object, seeds: object, settings: dict[str, Any]
) -> tuple[Pointer, list[Pointer], int]:
    """The engine's settings, and the datasets that they do not name, with their number."""
    opened: list[Pointer] = []

    def place_of(source: Any) -> dict[str, int]:
        from pullarm._sources import open_source

        opened.append(open_source(source, _rows_played(rounds, seeds)))
        return {"open": len(opened) - 1}

    if isinstance(dataset, _Several):
        dataset = [item if _is_named(item) else place_of(item) for item in dataset]
    elif not isinstance(dataset, str | os.PathLike | None):
        dataset = [place_of(dataset)]
    if opened and len(opened) == len(dataset) and (unused := settings.get("dataset_options")):
        raise ValueError(f"{min(unused)} is for a table or a named dataset, and this is neither")
    given = {
        "dataset": dataset,
        "policies": None if policies is None else _entrants(policies),
        "rounds": rounds,
        "seeds": seeds,
    }
    value = to_value({key: item for key, item in given.items() if item is not None} | settings)
    return value, opened, len(opened)


def _open_experiment(*request: Any) -> Pointer:
    with Observer() as observer:
        arguments = _arguments(*request)
        return create("pullarm_experiment", lib.pullarm_experiment_create, *arguments, observer)


def _rows_played(rounds: object, seeds: object) -> float:
    """Roughly how many rows the runs will read, to decide whether to copy them all beforehand."""
    if rounds == "all":
        return float("inf")
    return (rounds if isinstance(rounds, int) else 10_000) * (
        seeds if isinstance(seeds, int) else 10
    )


def _is_pair(policy: object) -> bool:
    return isinstance(policy, tuple) and len(policy) == 2 and isinstance(policy[1], Mapping)


def _labelled(policies: Any) -> list[tuple[object, Any]]:
    """Each policy after its label, which may be None."""
    if isinstance(policies, str):
        return [(None, name.strip()) for name in policies.split(",")]
    if isinstance(policies, Mapping):
        one = isinstance(policies.get("name"), str)
        return [(None, policies)] if one else list(policies.items())
    if isinstance(policies, Iterable) and not _is_pair(policies) and not hasattr(policies, "shape"):
        return [(None, policy) for policy in policies]
    return [(None, policies)]


def _entrants(policies: Any) -> list[object]:
    classes: dict[str, custom.Factory] = {}
    return [_entrant(label, policy, classes) for label, policy in _labelled(policies)]


def _entrant(label: object, policy: Any, classes: dict[str, custom.Factory]) -> object:
    """One entry of the setting `policies`. `classes` has the run's own policies so far, by name."""
    if isinstance(policy, Mapping):
        return policy if label is None else {**policy, "label": label}
    if isinstance(policy, str) and label is None:
        return policy
    if isinstance(policy, Policy):
        if policy.observations:
            raise ValueError(f"{policy!r} is trained, but each run starts afresh; pass its name")
        defaults = {} if custom.registered(policy.name) else Policy(policy.name).options
        options = {k: v for k, v in policy.options.items() if v != defaults.get(k, ...)}
        options.pop("seed", None)
        return {"name": policy.name, "label": label, "options": options}
    name, options = custom.adapted(*(policy if _is_pair(policy) else (policy, {})))
    if not isinstance(name, str):
        factory, name = name, custom.name_of(name)
        if classes.setdefault(name, factory) is not factory:  # a namesake, or another partial
            name = f"{name}_{len(classes) + 1}"
            classes[name] = factory
        custom.register(factory, name)
    return {"name": name, "label": label, "options": custom.options_for(name, options)}
