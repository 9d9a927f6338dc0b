"""`pullarm.run`, with the data and policies of users."""

import functools
import html
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from pickles import resumed

import pullarm
from pullarm import Policy, run
from pullarm.datasets import AbstractDataset, WheelBanditDataset

X = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
LABELS = X.argmax(axis=1)


def regrets(dataset, policy="lin_ts", **settings):
    (totals,) = run(dataset, policy, **{"seeds": 2, "jobs": 2} | settings).regret.values()
    return totals.tolist()


class Largest(AbstractDataset[np.ndarray]):
    num_actions, context_size = 3, 9

    def __init__(self, disjoint=True):
        super().__init__(needs_disjoint_contextualization=disjoint)
        self.asked = []

    def __len__(self):
        return len(X)

    def __getitem__(self, idx):
        self.asked.append(idx)
        contexts = self.contextualizer(X[idx][None])
        return contexts.reshape(contexts.shape[-2:]), np.eye(3)[LABELS[idx]]


class OwnUCB:
    """LinUCB, written out."""

    score_kind = "fixed"

    def __init__(self, n_arms, n_features, alpha=1.0):
        self.gram = np.tile(1.01 * np.eye(n_features), (n_arms, 1, 1))
        self.b, self.alpha = np.zeros((n_arms, n_features)), alpha

    def score(self, x):
        solved = np.linalg.inv(self.gram) @ x
        return (solved * self.b).sum(axis=1) + self.alpha * np.sqrt(solved @ x)

    def learn(self, x, arm, reward):
        self.gram[arm] += np.outer(x, x)
        self.b[arm] += reward * x


class Dice:
    def __init__(self, seed, epsilon=0.0, sides=(0, 1)):
        self.rng, self.epsilon, self.sides = np.random.default_rng(seed), epsilon, sides
        self.seen = []

    def choose(self, x, eligible):
        return self.rng.choice([side for side in self.sides if eligible[side]])

    def learn(self, x, arm, reward, weight, propensity):
        self.seen.append((x.tolist(), arm, reward, weight, propensity))


def test_a_run_equals_the_commands(cli):
    results = run("wheel", "lin_ucb,lin_ts", 300, range(4, 7), set={"delta": 0.5})
    printed = cli.json(
        "run", "wheel", "--policy", "lin_ucb,lin_ts", "--rounds", 300, "--seeds", 3, "--seed", 4,
        "--set", "delta=0.5",
    )  # fmt: skip
    for key in ("policy", "seed", "regret", "reward", "options"):
        assert [each[key] for each in results.runs] == [each[key] for each in printed["runs"]]


def test_results_give_arrays_frames_and_tables():
    results = run("wheel", {"<b>": "lin_ucb", "base": "random"}, 100, 3, curve_points=4)
    results = pickle.loads(pickle.dumps(results))
    curves = results.curves("base")
    assert (results.policies, curves.rounds.tolist()) == (["<b>", "base"], [25, 50, 75, 100])
    assert curves.regret[:, -1].tolist() == results.regret["base"].tolist()
    assert curves.reward[:, -1].tolist() == results.reward["base"].tolist()
    assert results.to_frame().regret.tolist()[3:] == results.regret["base"].tolist()
    points = results.to_frame(curves=True).query("policy == 'base' and seed == 1")
    assert points.regret.tolist() == curves.regret[1].tolist()
    assert "<b>" in str(results)
    assert "<table>" in results._repr_html_()
    assert "<b>" not in results._repr_html_()
    assert "<b>" in html.unescape(results._repr_html_())
    with pytest.raises(ValueError, match="base"):
        results.curves("bass")


@pytest.mark.parametrize(
    "dataset",
    [
        (X, np.array(["ant", "bee", "cat"])[LABELS]),
        (X.tolist(), 10.0 * LABELS),
        (torch.tensor(X), torch.eye(3)[LABELS]),
        (X, pd.Series(LABELS).astype(str)),
        (scipy.sparse.csc_array(X), LABELS),
        (pullarm.benchmark.MultiClassContextualizer(3)(X), LABELS),
        Largest(),
        Largest(disjoint=False),
        torch.utils.data.Subset(Largest(), range(200)),
    ],
)
@pytest.mark.parametrize("rounds", [20, 200])
def test_the_same_rows_give_the_same_runs_in_any_container(dataset, rounds):
    assert regrets(dataset, rounds=rounds) == regrets((X, LABELS), rounds=rounds)


@pytest.mark.parametrize("classes", [[1, 2, 3], [1.0, 2.0, 3.0], ["1", "a", "b"]])
def test_the_classes_of_arrays_keep_their_names(classes):
    results = run((X, np.repeat(classes, [140, 40, 20])), "always:1", seeds=1)
    assert results.standings[0]["regret_mean"] == 60
    assert "best single arm (1)" in str(results)


def test_a_list_of_pairs_with_long_labels_is_several_problems():
    results = run([(X, LABELS), (-X, LABELS), (X[:50], LABELS[:50])], "lin_ucb", seeds=1)
    assert [each["problem"] for each in results.standings] == ["arrays 1", "arrays 2", "arrays 3"]


def test_policies_that_choose_more_arms_play_another_problem():
    for results in [
        run((X, LABELS), {"one": "lin_ucb", "all": ("random", {"k": 3})}, seeds=2),
        run((X, LABELS), "lin_ucb", seeds=2, sweep={"k": [1, 3]}),
    ]:
        scored = {each["problem"]: each["regret_mean"] > 0 for each in results.standings}
        assert scored == {"arrays k=1": True, "arrays k=3": False}


def test_scale_as_a_keyword_reaches_the_policies():
    frame = pd.DataFrame(X).add_prefix("x").assign(y=LABELS)
    for dataset, scale, more in [((X, LABELS), "standard", {}), (frame, "none", {"label": "y"})]:
        given = regrets(dataset, scale=scale, **more)
        assert given == regrets(dataset, ("lin_ts", {"scale": scale}), **more)
        assert given != regrets(dataset, **more)


def test_a_tables_option_is_refused_for_arrays():
    with pytest.raises(ValueError, match="label is for a table"):
        run((X, LABELS), label="y")


def test_a_frame_is_scaled_as_a_table_is_unless_that_is_refused():
    frame, standard, none = (pd.DataFrame(X), LABELS), {"scale": "standard"}, {"scale": "none"}
    assert regrets(frame, "lin_ucb") == regrets((X, LABELS), "lin_ucb", set=standard)
    assert regrets(frame, "lin_ucb", set=none) == regrets((X, LABELS), "lin_ucb")
    assert regrets(frame, "lin_ucb") != regrets(frame, "lin_ucb", set=none)


def test_one_policy_may_be_given_as_the_engines_map():
    assert run("wheel", {"name": "random", "label": "base"}, 5, 1).policies == ["base"]


def test_policies_learn_from_arrays():
    assert max(regrets((X, LABELS), "lin_ucb")) < 50  # random makes 133 mistakes
    assert max(regrets((X[:, :, None], X), "lin_ucb")) < 10  # random loses 170


def test_a_long_dataset_is_asked_only_for_the_rows_played_and_once():
    dataset = Largest()
    run(dataset, ["lin_ucb", "lin_ts"], rounds=10, seeds=2, set={"scale": "standard"})
    assert len(dataset.asked) == len(set(dataset.asked)) <= 16 + 20


def test_storing_results_reads_only_a_sample_of_a_long_dataset(tmp_path):
    class Long(Largest):
        def __len__(self):
            return 100_000

        def __getitem__(self, idx):
            return super().__getitem__(idx % len(X))

    dataset = Long()
    run(dataset, "random", rounds=10, seeds=2, out=tmp_path)
    assert len(dataset.asked) <= 16 + 256 + 20


def test_a_native_dataset_is_played_as_it_is_unless_a_subclass_changes_it():
    class Flat(WheelBanditDataset):
        def __getitem__(self, idx):
            return super().__getitem__(idx)[0], np.ones(5)

    by_name = regrets("wheel", rounds=50, dataset_options={"delta": 0.5, "seed": 7})
    assert regrets(WheelBanditDataset(50, 0.5, seed=7)) == by_name
    assert regrets(Flat(50, 0.5)) == [0, 0]


@pytest.mark.parametrize(
    ("dataset", "words"),
    [
        ((X, LABELS[1:]), "y has shape"),
        ((X[:, 0], LABELS), "X has shape"),
        ((np.where(X > 2, np.nan, X), LABELS), "X: row"),
        ((X, X[:, 0]), "no class"),
        ((X, LABELS[:, None]), "single arm"),
        ((X, [None, "a"] * 100), "missing labels"),
        ((X, np.full((200, 3), np.inf)), "rewards"),
        ((X.astype(str), LABELS), "X must hold"),
        (X, "dataset must be"),
        (Largest, "pass an instance"),
        ((np.ma.masked_greater(X, 2), LABELS), "X has masked"),
        ([(np.ones(3), np.ones(3))] * 3, r"dataset\[0\]"),
        ([((X[:1], X[:1]), np.ones(3))] * 3, "tokens"),
        ([(np.ones((1, size)), np.ones(3)) for size in (2, 2, 3)], r"dataset\[2\]"),
    ],
)
def test_bad_data_is_refused_by_name(dataset, words):
    with pytest.raises((TypeError, ValueError), match=words):
        run(dataset, "random")


def test_a_class_of_ones_own_plays_as_the_built_in_twin():
    policies = {
        "pair": (OwnUCB, {"alpha": 0.3}),
        "partial": functools.partial(OwnUCB, alpha=0.3),
        "object": Policy(OwnUCB, alpha=0.3),
        "ours": Policy("lin_ucb", exploration_rate=0.3),
        "default": OwnUCB,
    }
    *same, default = (r.tolist() for r in run((X, X), policies, 60, 2).regret.values())
    assert same == [same[0]] * 4
    assert default != same[0]
    assert regrets((X, X), OwnUCB, rounds=60, set={"alpha": 0.3}) == same[0]


def test_a_class_of_ones_own_is_a_whole_policy(tmp_path, python):
    policy = Policy(Dice, n_arms=4, epsilon=0.9, sides=[1, 2, 3], seed=5)
    assert (policy.options["epsilon"], policy.options["epsilon_"]) == (None, 0.9)
    policy.learn([1, 2], 3, 0.5, weight=2, propensity=0.25)
    chances = policy.probabilities([0, 0], eligible=[1, 1, 1, 0])
    np.testing.assert_allclose(chances, [0, 0.5, 0.5, 0], atol=0.06)  # 4 standard errors
    policy.save(tmp_path / "dice")
    copies = [policy, resumed(pickle.dumps(policy)), Policy.load(tmp_path / "dice", resume=True)]
    first, *others = [each.choose(np.ones((30, 2))).tolist() for each in copies]
    assert others == [first, first]
    with pytest.raises(ValueError, match="add_arms"):
        policy.add_arms()


@pytest.mark.parametrize(
    ("kind", "scores", "expected"),
    [
        ("fixed", [0, np.inf], [0, 1]),
        ("weights", [1, 3], [0.25, 0.75]),
        ("gaussian", ([0, 1], [0.6, 0.8]), [0.158655254, 0.841344746]),
    ],
)
def test_a_classs_kind_of_score_gives_exact_probabilities(kind, scores, expected):
    methods = {"score_kind": kind, "score": lambda *_: scores, "learn": lambda *_: None}
    policy = Policy(type("Constant", (), methods), n_arms=2)
    np.testing.assert_allclose(policy.probabilities(), expected, atol=1e-8)
    np.testing.assert_allclose(policy.probabilities(arm_ids=[1, 0]), expected[::-1], atol=1e-8)


def test_a_class_sees_joined_rows_updates_and_new_arms():
    calls = []

    class Spy:
        def score(self, x):
            return x.sum(axis=1)

        def learn(self, x, arm, reward, weight, propensity):
            calls.append((x.tolist(), arm, reward, weight, propensity))

        def update(self):
            calls.append("update")

        def add_arms(self, n_arms):
            calls.append(n_arms)

    policy = Policy(Spy)
    assert policy.choose([9], per_arm=[[1, 2], [3, 4]]) == 1
    policy.learn([9], [0, 1], [5, 6], per_arm=[[1, 2], [3, 4]], weight=2, propensity=[0.5, 1])
    assert calls == [([9, 1, 2], 0, 5, 2, 0.5), ([9, 3, 4], 1, 6, 2, 1), "update"]
    policy = Policy(Spy, n_arms=2)
    policy.learn(None, 0, 1)
    policy.add_arms(3)
    assert calls[3:] == [([1], 0, 1, 1, None), "update", 5]


def test_stored_runs_are_not_taken_for_those_of_an_edited_class(tmp_path):
    def stored(choose):
        idea = type("Idea", (), {"choose": choose, "learn": lambda *_: None})
        return regrets((X, LABELS), idea, out=tmp_path, seeds=1)

    assert stored(lambda *_: 0) == stored(lambda *_: 0) == [(LABELS != 0).sum()]
    assert stored(lambda *_: 1) == [(LABELS != 1).sum()]


def test_stored_runs_are_not_taken_after_a_helper_is_edited(tmp_path):
    """The edit shows too late for a replay to find it."""

    def stored(arm):
        script = {"__name__": "__main__"}
        exec(
            f"def helper(t): return {arm} if t > 280 else 0\n"
            "class Idea:\n"
            "    t = 0\n"
            "    def choose(self, x): return helper(self.t)\n"
            "    def learn(self, x, arm, reward): self.t += 1\n",
            script,
        )
        rows = np.ones((300, 1)), np.tile([0.0, 1.0], (300, 1))
        return regrets(rows, script["Idea"], out=tmp_path, seeds=1)

    assert [stored(0), stored(1)] == [[300], [281]]


@pytest.mark.parametrize(
    ("rows", "settings"),
    [(15_000, {}), (400, {"data_sampler": "sorted"}), (400, {"feedback_delay": 7})],
)
def test_a_replay_shows_any_other_change(tmp_path, caplog, settings, rows):
    outside, made = {"arm": 0}, []

    class Idea:
        def __init__(self):
            made.append(self)

        def choose(self, x):
            return outside["arm"] if x[0] > 0 else 0

        def learn(self, x, arm, reward):
            pass

    x = np.random.default_rng(0).normal(size=(rows, 1))

    def stored(arm, seeds=3):
        outside["arm"] = arm
        made.clear()
        return regrets((x, x[:, 0] > 0), Idea, rounds=300, out=tmp_path, seeds=seeds, set=settings)

    before = stored(0)
    assert stored(0) == before
    assert len(made) == 1
    assert stored(1, seeds=1) == [0]
    assert [each["regret"] for each in pullarm.report(tmp_path).runs] == [0]
    assert stored(1) == [0, 0, 0]
    assert stored(0) == before
    assert "plays differently" not in caplog.text


def test_a_class_that_cannot_be_replayed_keeps_its_runs_with_a_note(tmp_path, caplog):
    draws = np.random.default_rng(0)
    idea = type("Idea", (), {"choose": lambda *_: draws.integers(5), "learn": lambda *_: None})
    first, second = (regrets("wheel", idea, rounds=50, out=tmp_path, seeds=1) for _ in range(2))
    assert first == second
    assert "Idea plays differently each time" in caplog.text


def test_a_class_that_misbehaves_is_refused():
    class Short(OwnUCB):
        def score(self, x):
            return [1]

    class Nested(OwnUCB):
        def score(self, x):
            return nested.probabilities(x)

    nested = Policy(Nested, n_arms=2)
    with pytest.raises(RuntimeError, match="within"):
        nested.choose([1])
    with pytest.raises(ValueError, match=r"Short\.score"):
        run("wheel", Short)
    with pytest.raises(ValueError, match="weight"):
        nested.learn([1], 0, 1, weight=2)
    with pytest.raises(ValueError, match="did you mean 'alpha'"):
        run("wheel", (OwnUCB, {"alpah": 1}))
    for bad in (dict, OwnUCB(2, 2)):
        with pytest.raises(TypeError, match="policy"):
            run("wheel", [bad])


@pytest.mark.parametrize("place", ["__init__", "score", "learn", "row", "late row", "progress"])
def test_a_users_exception_comes_out_unchanged(place):
    error = LookupError(place)

    def explode(*_, **__):
        raise error

    class Torn(Largest):
        def __getitem__(self, idx):
            return explode() if len(self.asked) > 20 else super().__getitem__(idx)

    arguments = {
        "row": {"dataset": Torn()},
        "late row": {"dataset": Torn(), "rounds": 50, "seeds": 2, "policies": "random"},
        "progress": {"rounds": 10**12, "progress": explode},
    }.get(place, {"policies": type("Broken", (OwnUCB,), {place: explode})})
    with pytest.raises(LookupError) as caught:
        run(**{"policies": "lin_ucb", "jobs": 2} | arguments)
    assert caught.value is error


def test_a_users_exception_comes_out_beside_other_failures():
    diverges = type("Diverges", (OwnUCB,), {"score": lambda *_: [np.nan] * 5})
    raises = type("Raises", (OwnUCB,), {"score": lambda *_: 1 / 0})
    with pytest.raises(ZeroDivisionError):
        run("wheel", ["random", diverges, raises], rounds=5, seeds=100)


def test_ctrl_c_stops_a_run_that_leaves_other_threads_free():
    main = threading.main_thread().ident
    timer = threading.Timer(0.2, signal.pthread_kill, [main, signal.SIGINT])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            run("wheel", "lin_ucb", rounds=10**12, jobs=1)
    finally:
        signal.signal(signal.SIGINT, before)


def test_notices_are_logged(caplog):
    assert run((X, LABELS), "random", rounds=201).runs[0]["rounds"] == 200
    assert "only 200 rows" in caplog.text


def test_python_exits_cleanly_with_a_policy_of_ones_own_alive(python):
    code = """
import sys, pullarm
class Mine:
    def choose(self, x): return 1
    def learn(self, x, arm, reward): pass
sys.kept = Mine.kept = pullarm.Policy(Mine, n_arms=2)
print(sys.kept.choose())
"""
    assert python(code) == "1\n"


def test_a_short_run_plays_the_first_rows_of_a_long_one(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("x,y\n" + "".join(f"{i / 4},{i % 3}\n" for i in range(6500)))
    played = []
    for rounds in (100, 6500):
        run(table, "random", label="y", rounds=rounds, seeds=1, log=tmp_path / f"{rounds}.csv")
        played.append((tmp_path / f"{rounds}.csv").read_text().splitlines()[:101])
    assert played[0] == played[1]


def test_a_list_of_datasets_is_as_many_problems(tmp_path):
    x = np.random.default_rng(0).normal(size=60).round(2)
    frames = [pd.DataFrame({"x": x, "y": x > limit}) for limit in (0, 1)]
    tables = [pullarm.datasets.TableDataset(frame, "y") for frame in frames]
    play = functools.partial(run, policies=["lin_ucb", "random"], rounds=50, seeds=2)
    alone = [play(table).regret["lin_ucb"].tolist() for table in tables]
    assert alone[0] != alone[1]

    def outcome(results):
        return [seeds.tolist() for name, seeds in results.regret.items() if "lin_ucb" in name]

    results = play(tables)
    assert results.policies[::2] == [f"{tables[0].name} {number}: lin_ucb" for number in (1, 2)]
    assert [(row["policy"], row["mean_rank"]) for row in results.summary] == [
        ("lin_ucb", 1),
        ("random", 2),
    ]
    assert results.headline in results._repr_html_()
    with ThreadPoolExecutor(2) as executor:
        spread = play(tuple(tables), executor=executor)
    assert outcome(results) == outcome(spread) == outcome(play(frames, label="y")) == alone

    frames[1].to_csv(tmp_path / "second.csv", index=False)
    assert outcome(play([frames[0], tmp_path / "second.csv"], label="y")) == alone
    arrays = (x[:, None], x > 0)
    mixed = play(["wheel", tables[0], arrays], set={"delta": 0.5})
    assert outcome(mixed) == [
        *outcome(play("wheel", set={"delta": 0.5})),
        alone[0],
        *outcome(play(arrays)),
    ]
    assert outcome(play(list(arrays))) == outcome(play(arrays))
    assert play(arrays).summary == []


def test_a_prior_that_the_datasets_likelihood_voids_is_pointed_out():
    def notes(**options):
        return str(pullarm.run("bernoulli_arms", [("thompson", options)], 10, 1).notes)

    assert "ignores prior_mean" in notes(prior_mean=0.3)
    assert "ignores" not in notes() + notes(prior_mean=0.3, likelihood="gaussian")
