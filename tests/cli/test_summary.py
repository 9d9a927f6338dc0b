"""Comparisons over several problems, with SciPy as the reference."""

import itertools
import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats

import pullarm


def write_tables(folder, regrets, first=0):
    """A table for each row of regrets, on which always:rI has that regret and always:top none."""
    folder.mkdir(exist_ok=True)
    for number, row in enumerate(regrets, first):
        header = ",".join(["x", "top", *(f"r{arm}" for arm in range(len(row)))])
        rewards = ",".join(map(str, [100, *(100 - regret / 2 for regret in row)]))
        (folder / f"t{number:02}.csv").write_text(
            f"{header}\n1,{rewards}\n{number + 2},{rewards}\n"
        )
    return folder


def race(cli, folder, arms, *flags, **keywords):
    policies = ",".join(f"{arm}=always:{arm}" for arm in arms)
    flags = ["--rewards", "top,r*", "--policy", policies, "--seeds", 2, *flags]
    return cli.json("run", folder, *flags, **keywords)


def by_policy(document):
    return {row["policy"]: row for row in document["summary"]}


def holm(values):
    order = np.argsort(values)
    adjusted = np.maximum.accumulate(np.sort(values) * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def signed_rank_p(gaps):
    gaps = gaps[gaps != 0]
    if len(gaps) > 50:
        return stats.wilcoxon(gaps, method="asymptotic", correction=False).pvalue
    if len(np.unique(abs(gaps))) == len(gaps):
        return stats.wilcoxon(gaps, method="exact").pvalue
    ranks = np.sign(gaps) * stats.rankdata(abs(gaps))
    every_sign = {"permutation_type": "samples", "n_resamples": np.inf}
    return stats.permutation_test((ranks,), np.sum, vectorized=True, **every_sign).pvalue


@pytest.mark.parametrize(
    ("problems", "count", "tied"), [(4, 3, False), (12, 3, True), (30, 6, False), (70, 4, True)]
)
def test_the_statistics_are_scipys(cli, tmp_path, problems, count, tied):
    random = np.random.default_rng(problems)
    regrets = random.uniform(1, 9, (problems, count)) + np.arange(count)
    if tied:  # within problems, and between them, since random then loses the same on all
        regrets = regrets.round()
    spare = 96 - regrets.sum(axis=1) if tied else random.uniform(0, 90, problems)
    table = np.column_stack([regrets, spare])
    names = [f"r{arm}" for arm in range(count)]
    document = race(cli, write_tables(tmp_path / "tables", table), names)
    summary, ranking = by_policy(document), document["ranking"]

    ranks = stats.rankdata(regrets, axis=1).mean(axis=0)
    assert [summary[name]["mean_rank"] for name in names] == pytest.approx(ranks)
    assert [row["mean_rank"] for row in document["summary"]] == pytest.approx(sorted(ranks))
    ratios = np.sort(regrets / regrets.min(axis=1, keepdims=True), axis=0)
    assert np.array([summary[name]["profile"] for name in names]) == pytest.approx(ratios.T)
    scale = table.sum(axis=1) / (count + 2)
    shares = (regrets / scale[:, None]).mean(axis=0)
    assert [summary[name]["of_random"] for name in names] == pytest.approx(shares)

    pairs = ranking["pairs"]
    assert len(pairs) == count * (count - 1) / 2
    gaps = [
        (regrets[:, names.index(pair["rival"])] - regrets[:, names.index(pair["policy"])]) / scale
        for pair in pairs
    ]
    assert [(pair["wins"], pair["losses"]) for pair in pairs] == [
        (sum(gap > 0), sum(gap < 0)) for gap in gaps
    ]
    adjusted = holm([signed_rank_p(gap) for gap in gaps])
    assert [pair["p"] for pair in pairs] == pytest.approx(adjusted, rel=1e-6)
    apart = {(pair["policy"], pair["rival"]) for pair in pairs if pair["p"] <= 0.05}
    assert {(name, other) for name in names for other in summary[name]["beats"]} == apart

    order = list(summary)
    runs = [order[a : b + 1] for a, b in itertools.combinations(range(count), 2)]
    alike = [run for run in runs if not apart & set(itertools.combinations(run, 2))]
    assert ranking["groups"] == [run for run in alike if not any({*run} < {*r} for r in alike)]

    if problems < 10:
        assert (ranking["friedman_p"], ranking["critical_difference"]) == (None, None)
        return
    assert ranking["friedman_p"] == pytest.approx(stats.friedmanchisquare(*regrets.T).pvalue)
    quantile = stats.studentized_range.ppf(0.95, count, np.inf) / np.sqrt(2)
    difference = quantile * np.sqrt(count * (count + 1) / (6 * problems))
    assert ranking["critical_difference"] == pytest.approx(difference)


def test_wins_and_losses_are_paired_t_tests_that_allow_for_their_number(cli):
    flags = ["--policy", "lin_ucb,lin_ts,squarecb,greedy,random", "--rounds", 300, "--seeds", 5]
    document = cli.json("run", "wheel", "synthetic_linear", "synthetic_sin", *flags)
    regrets = {}
    for run in document["runs"]:
        regrets.setdefault(run["problem"], {}).setdefault(run["policy"], []).append(run["regret"])
    won = []
    for table in regrets.values():
        pairs = list(itertools.combinations(sorted(table, key=lambda name: sum(table[name])), 2))
        adjusted = holm([stats.ttest_rel(table[a], table[b]).pvalue for a, b in pairs])
        won += [pair for pair, p in zip(pairs, adjusted, strict=True) if p <= 0.05]
    assert 0 < len(won) < 30
    for name, row in by_policy(document).items():
        assert (row["wins"], row["losses"]) == tuple(sum(p[i] == name for p in won) for i in (0, 1))


@pytest.mark.parametrize(
    ("regrets", "flags", "headline"),
    [
        ([[6, 8]], [], "r0 wins on t00.csv, with 25% less regret than r1 (6.00 against 8.00);"),
        ([[6, 8]], ["--seeds", 1], "No policy clearly wins on t00.csv: r0 has 25% less"),
        ([[0, 0]], [], "No policy clearly wins on t00.csv: r0 has the same regret as r1 (0)."),
        ([[6, 8]] * 3, [], "r0 wins each of these 3 problems, with a mean rank of 1.00 and,"),
        ([[6, 8]] * 2 + [[8, 6]], [], "25% less regret than r1 (1.67), but 3 datasets are too few"),
        ([[4, 8]] * 9 + [[8, 7]], [], "r0 wins across 10 problems, with a mean rank of 1.10 and,"),
        (
            [[4, 8]] * 6 + [[8, 4]] * 4,
            [],
            "than r1 (1.60), but the datasets do not tell it from r1; on 10",
        ),
        ([[6, 8]] * 3, ["--shard", "1/2"], "This is one shard"),
    ],
)
def test_the_headline_claims_no_more_than_is_shown(cli, tmp_path, regrets, flags, headline):
    document = race(cli, write_tables(tmp_path / "tables", regrets), ["r0", "r1"], *flags)
    assert headline in document["headline"]
    assert ("summary" in document) == (len(regrets) > 1 and "--shard" not in flags)


def test_merged_folders_are_ranked_where_all_played(cli, tmp_path):
    common = write_tables(tmp_path / "common", [[2, 4, 6], [4, 2, 6], [2, 4, 1], [2, 4, 6]])
    extra = write_tables(tmp_path / "extra", [[6, 4, 2]], first=4)
    race(cli, common, ["r0", "r1", "r2"], "--out", tmp_path / "a")
    race(cli, extra, ["r0", "r1", "top"], "--out", tmp_path / "b")
    document = cli.json("report", tmp_path / "a", tmp_path / "b")
    assert [(r["policy"], r["mean_rank"], r["problems"]) for r in document["summary"]] == [
        ("r0", 1.5, 5),
        ("r1", 2, 5),
        ("r2", 2.5, 4),
        ("top", None, 1),
    ]
    assert document["ranking"]["problems"] == [f"t0{number}.csv" for number in range(4)]
    assert "The ranks leave out t04.csv" in cli("report", tmp_path / "a").stdout

    race(cli, extra, ["top"], "--out", tmp_path / "c")
    race(cli, common / "t00.csv", ["r0"], "--out", tmp_path / "d")
    assert "too few policies" in cli.json("report", tmp_path / "c", tmp_path / "d")["headline"]


def test_a_tuned_policy_is_one_and_a_swept_dataset_counts_once(cli):
    flags = ["--policy", "lin_ucb,random", "--rounds", 200, "--seeds", 2]
    deltas = ",".join(f"0.{number}" for number in range(10, 90, 8))
    sweeps = ["--sweep", "exploration_rate=9,10,11", "--sweep", f"delta={deltas}"]
    document = cli.json("run", *flags, *sweeps)
    assert len({row["policy"] for row in document["standings"]}) > 2
    assert [(row["policy"], row["mean_rank"], row["beats"]) for row in document["summary"]] == [
        ("lin_ucb", 1, []),
        ("random", 2, []),
    ]
    assert (document["ranking"]["datasets"], document["ranking"]["friedman_p"]) == (1, None)


def test_copies_of_a_table_count_as_one_dataset(cli, tmp_path):
    tables = write_tables(tmp_path / "tables", [[4, 8], [8, 7]])
    for copy in range(9):
        shutil.copy(tables / "t00.csv", tables / f"u{copy}.csv")
    document = race(cli, tables, ["r0", "r1"])
    assert (document["ranking"]["datasets"], document["ranking"]["friedman_p"]) == (2, None)
    assert [row["beats"] for row in document["summary"]] == [[], []]
    assert "2 datasets are too few to tell" in document["headline"]


def test_a_policy_ranks_last_where_it_failed(cli):
    flags = ["--policy", "neural_ucb,random", "--set", "learning_rate=1e20", "--rounds", 300]
    document = cli.json("run", "wheel", "synthetic_sin", *flags, "--seeds", 2, status=1)
    failed = by_policy(document)["neural_ucb"]
    assert [failed[key] for key in ("mean_rank", "failures", "wins", "losses")] == [2, 2, 0, 2]


def test_the_terminal_ends_with_the_summary(cli, tmp_path):
    folder = write_tables(tmp_path / "tables", [[2, 4], [2, 8], [6, 4]])
    (folder / "README.md").write_text("Three tables.\n")
    done = cli("run", folder, "--rewards", "r*", "--policy", "always:r0,always:r1", "--seeds", 2)
    rows = [line.split() for line in done.stdout.split("Over all 3 problems\n")[1].splitlines()]
    assert rows[1] == ["1", "always:r0", "1.33", "2", "1", "66.7%"]
    assert ["always:r1", "1:2"] in rows
    assert ["always:r0", *["67%"] * 7] in rows
    assert ["always:r0", "·" * 16 + "●" + "·" * 32] in rows
    assert "note: t01.csv: 2 arms" in done.stderr
    (tmp_path / "empty").mkdir()
    assert "holds no table" in cli.refusal("run", tmp_path / "empty")


@pytest.mark.parametrize(("width", "second"), [(300, "lin_ucb"), (1100, "kernel")])
def test_the_default_policies_are_the_same_on_every_problem(cli, tmp_path, width, second):
    for features in (3, width):
        (tmp_path / f"{features}.svm").write_text(
            "".join(
                f"{row % 2} " + " ".join(f"{i + 1}:{row + i}" for i in range(features)) + "\n"
                for row in range(4)
            )
        )
    summary = by_policy(cli.json("run", tmp_path, "--seeds", 1))
    assert [row["problems"] for row in summary.values()] == [2] * 5
    assert second in summary


HOSTILE = ["\\input{/none}", "[a]*#$%&_^~", '<b>|"--`', "ε-naïve 中"]


@pytest.fixture
def latex(tmp_path):
    folder = write_tables(tmp_path / "tables", [[2, 4, 6, 8], [4, 2, 6, 8], [2, 4, 8, 6]])
    (folder / "t02.csv").rename(folder / "[50%_off].csv")
    policies = {label: f"always:r{arm}" for arm, label in enumerate(HOSTILE)}
    results = pullarm.run(folder, policies, seeds=2, rewards=["top", "r*"], out=tmp_path / "out")
    assert results.to_latex() == (tmp_path / "out" / "comparison.tex").read_text()
    return results.to_latex()


def test_the_latex_has_the_figures_and_escapes_names(latex):
    assert r"1 & \textbackslash{}input\{/none\} & 1.33 &  & 8 & 1 & 66.7\% \\" in latex
    assert r"{[}{}a{]}{}{*}{}\#$\$$\%\&\_\textasciicircum{}\textasciitilde{} & 1.67" in latex
    assert r"$\varepsilon$-naïve {[U+4E2D]}" in latex
    assert "\n{[}{}50\\%\\_off{]}{} & \\textbf{2.00}" in latex
    assert re.findall(r"\\begin\{(table|figure)", latex) == ["table"] * 2 + ["figure"] * 2 + [
        "table"
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
@pytest.mark.usefixtures("latex")
def test_the_latex_compiles(tmp_path):
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "comparison.tex"]
    done = subprocess.run(command, cwd=tmp_path / "out", capture_output=True, check=False)
    assert done.returncode == 0, done.stdout
    assert b"Overfull" not in done.stdout


def test_rounding_decides_no_tie_and_files_of_one_name_are_told_apart(cli, tmp_path):
    """In each table the two arms pay the same amounts, in another order."""
    rng = np.random.default_rng(0)
    for number in range(8):
        pay = rng.random(300)
        rows = "".join(
            f"{i},{a},{b}\n" for i, (a, b) in enumerate(np.c_[pay, rng.permutation(pay)])
        )
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "t.csv").write_text(f"x,a,b\n{rows}")
    flags = ["--rewards", "a,b", "--policy", "always:a,always:b", "--seeds", 2]
    results = cli.json("run", *map(str, range(8)), *flags, cwd=tmp_path)
    assert [(row["mean_rank"], row["wins"]) for row in results["summary"]] == [(1.5, 0)] * 2
    assert results["ranking"]["problems"][:2] == ["t.csv", "1/t.csv"]
