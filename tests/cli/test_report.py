"""The HTML reports, in a real browser."""

import csv
import json
import os
import shutil
from xml.etree import ElementTree

import pytest
from chat_server import ChatServer, completion

HOSTILE = "=<img src=x onerror=alert(1)>'\"&</title></svg>"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("PULLARM_TEST_STRICT") else pytest.skip)("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def open_report(browser, folder, charts):
    """Opens it at a phone's width, and checks all that holds for every kind."""
    page = browser.new_page(viewport={"width": 360, "height": 800})
    errors, requests = [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("dialog", errors.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert (errors, requests) == ([], [page.url])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("img").count() == 0
    files = sorted(folder.glob("charts/*.svg"))
    assert charts <= {file.stem for file in files}
    assert page.locator("svg").count() == len(files)
    for file in files:
        ElementTree.parse(file)
        assert "nan" not in file.read_text()
    return page


def test_a_run(cli, browser, tmp_path):
    file = tmp_path / "run.yaml"
    file.write_text(f"policies:\n- random\n- name: neural_ucb\n  label: >-\n    {HOSTILE}\n")
    flags = ["--rounds", 100, "--seeds", 3, "--set", "network=linear", "--out", tmp_path]
    runs = cli.json("run", file, *flags)["runs"]
    charts = {"cumulative_regret", "regret_against_time", "arm_shares", "training_loss"}
    page = open_report(browser, tmp_path, {f"wheel-{name}" for name in charts})
    assert page.locator("svg").count() == len(charts)
    assert HOSTILE in page.locator("h1 + p").inner_text()
    assert page.locator("select").count() == 0
    assert HOSTILE in page.locator("table").inner_text()

    page.locator("svg").first.locator("[data-tip]").last.hover()
    regret = sum(run["regret"] for run in runs if run["policy"] == "random") / 3
    assert f"random: {regret:.4g} (" in page.locator("#tip").inner_text()
    for name in ["runs.csv", "curves.csv", "charts/wheel-cumulative_regret.csv"]:
        with (tmp_path / name).open() as rows:
            assert {row.get("policy") or row["series"] for row in csv.DictReader(rows)} == {
                "random",
                f"'{HOSTILE}",
            }


def test_a_single_round_of_a_single_seed(cli, browser, tmp_path):
    cli("run", "--policy", "random", "--rounds", 1, "--seeds", 1, "--out", tmp_path)
    open_report(browser, tmp_path, {"wheel-cumulative_regret"})


def test_the_suite_is_summed_up_and_any_problem_can_be_picked(cli, browser, data, tmp_path):
    flags = ["--label", "label", "--rounds", 200, "--seeds", 2, "--out", tmp_path]
    document = cli.json("run", data / "suite", *flags)
    names = sorted(file.name for file in (data / "suite").iterdir())
    charts = {f"{name}-cumulative_regret" for name in names}
    page = open_report(browser, tmp_path, charts | {"critical_difference", "performance_profile"})
    assert page.locator("h1 + p").inner_text() == document["headline"]
    assert document["headline"].startswith(f"auto wins across {len(names)} problems")
    ranks = page.locator("table").first.locator("td:nth-child(3)").all_inner_texts()
    assert ranks == [f"{row['mean_rank']:.2f}" for row in document["summary"]] + [""]

    page.locator("svg").nth(1).locator("[data-tip]").last.hover()
    assert "random: 1" in page.locator("#tip").inner_text()
    assert page.locator("option").all_text_contents() == names
    page.get_by_label("Problem").select_option(names[-1])
    for _ in range(2):
        shown = page.locator("section:visible")
        assert shown.locator("h2").inner_text().startswith(names[-1])
        assert shown.locator("svg").count() == 3
        assert "best single arm" in shown.locator("table").inner_text()
        assert f"{names[-1]}: 7 arms" in shown.locator(".notes").inner_text()
        page.reload()
    page.emulate_media(media="print")
    assert page.locator("section:visible").count() == len(names)


def test_problems_of_any_name_have_charts_of_their_own(cli, browser, tmp_path):
    labels = [HOSTILE, "../a b", "../A/b", "é" * 100]
    datasets = [{"name": "wheel", "label": label} for label in labels]
    (tmp_path / "run.yaml").write_text(json.dumps({"dataset": datasets}, ensure_ascii=False))
    flags = ["--policy", "random,greedy", "--rounds", 20, "--seeds", 2, "--out", tmp_path]
    cli("run", tmp_path / "run.yaml", *flags)
    stems = ["_._a_b", "_._A_b+2", "é" * 40]
    page = open_report(browser, tmp_path, {f"{stem}-arm_shares" for stem in stems})
    assert page.locator("option").all_text_contents() == labels


def test_a_log(cli, browser, tmp_path):
    log = tmp_path / "log.vw"
    log.write_text("".join(f"{1 + i % 2}:{-(i % 3 == 0)}:0.5 | x:{i % 5}\n" for i in range(200)))
    cli("evaluate", log, "--policy", "random", "--out", tmp_path)
    page = open_report(browser, tmp_path, {"policies", "estimators_1"})
    assert "random: this log cannot tell" in page.inner_text("body")


def test_a_flow_drawn_again(cli, browser, tmp_path):
    flags = ["--set", "n_dim=2", "--set", "length=4", "--trajectories", 800, "--out", tmp_path]
    cli("flow", "train", "hypergrid", *flags)
    (tmp_path / "report.html").unlink()
    cli("report", tmp_path)
    page = open_report(browser, tmp_path, {"loss", "tv", "distribution"})
    assert "The best objects seen" in page.inner_text("body")


def test_a_language_model_with_its_transcripts(cli, browser, tmp_path):
    with ChatServer(lambda request: completion(f"{HOSTILE}\npull 1")) as server:
        flags = ["-n", 2, "-r", 1, "--set", "max_turns=4", "--out", tmp_path]
        cli("llm", "-m", "<img>", "-b", server.url, *flags)
    page = open_report(
        browser, tmp_path, {"cumulative_regret", "regret_against_time", "arm_shares"}
    )
    assert page.locator("blockquote").all_text_contents() == [f"{HOSTILE}\npull 1"] * 8


def test_no_job_overwrites_the_results_of_another(cli, request, tmp_path):
    log = request.config.rootpath / "examples" / "clicks.csv"
    jobs = {
        "run": ["run", "--policy", "random", "--rounds", 10],
        "evaluate": ["evaluate", log, "--action", "item", "--propensity", "p"],
        "llm": ["llm", "--policy", "random", "-n", 1],
        "flow train": ["flow", "train", "hypergrid", "--trajectories", 16],
    }
    for kind, job in jobs.items():
        printed = cli.json(*job, "--out", tmp_path / kind)
        assert (tmp_path / kind / "report.html").exists()
        for other in jobs.keys() - {kind}:
            assert "holds other results" in cli.refusal(*jobs[other], "--out", tmp_path / kind)
        assert cli.json("report", tmp_path / kind) == printed
