"""The limits of `pullarm run` in docs/limits.md, from both sides and with 1 GB of memory."""

import resource

import pytest

QUICK = ["--policy", "random", "--rounds", 1, "--seeds", 1, "--jobs", 1]


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def values(count):
    return ",".join(str(1 + number) for number in range(count))


def test_combinations(cli):
    sweep = ["run", *QUICK, "--sweep", f"mu_large={values(100)}", "--sweep"]
    assert len(cli.json(*sweep, f"mu_small={values(100)}", preexec_fn=capped)["runs"]) == 10_000
    assert "over 10000 combinations" in cli.refusal(*sweep, f"mu_small={values(101)}")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([f"--sweep=key{number}=1" for number in range(17)], "the limit is 16"),
        (["--seeds", 1_000_001], "[1, 1000000]"),
        (["--seeds", 1_000_000, "--sweep", f"mu_large={values(11)}"], "over 10000000 runs"),
        (["--rounds", "1e16"], "[1, 1e15]"),
        (["--shard", "1/1000001"], "I/N"),
        (["--set", "types=" + "[" * 65 + "]" * 65], "at most 64 deep"),
    ],
)
def test_what_lies_beyond_a_limit_is_refused(cli, flags, words):
    assert words in cli.refusal("run", *QUICK, *flags, preexec_fn=capped)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--seeds", 1_000_000, "--rounds", 200], "too many seeds or curve_points"),
        (["--rounds", "1e9", "--set", "curve_points=1e8"], "too many seeds or curve_points"),
        (["--rounds", "1e9", "--set", "feedback_delay=1e9"], "holding rows for feedback_delay"),
    ],
)
def test_what_would_not_fit_in_memory_is_refused_at_once(cli, flags, words):
    assert words in cli("run", *QUICK, *flags, status=1, preexec_fn=capped).stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#" * (4 << 20) + "\n", "limit of 4194304 bytes"),
        ("a: [" + "1," * 100_000 + "]", "limit of 100000 values"),
        ("a: " + "[" * 64 + "]" * 64, "at most 64 deep"),
        ("".join(f"k{number}: 1\n" for number in range(10_001)), "at most 10000 keys"),
    ],
    ids=["bytes", "values", "depth", "keys"],
)
def test_an_experiment_file_beyond_a_limit_is_refused(cli, tmp_path, text, words):
    (tmp_path / "large.yaml").write_text(text)
    assert words in cli.refusal("run", tmp_path / "large.yaml", preexec_fn=capped)
