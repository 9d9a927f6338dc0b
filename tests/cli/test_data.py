"""`pullarm data`, and downloads from a mirror on this machine that misbehaves on request."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

PUBLIC = ["statlog", "covertype", "mnist", "movielens", "imdb", "tiny_imagenet"]
SYNTHETIC = ["linear", "quadratic", "cubic", "sin", "linear_comb", "combinatorial"]
ARCHIVE = "ml-latest-small.zip"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        file = self.server.root / self.path.lstrip("/").removeprefix("moved/")
        if not file.is_file():
            return self.reply(404)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        fault = self.server.faults.pop(0) if self.server.faults else None
        body = file.read_bytes()
        if fault == "redirect":
            return self.reply(302, Location="/moved" + self.path)
        if fault == "busy":
            return self.reply(503)
        if fault == "slow":
            time.sleep(0.5)
        if fault == "wrong":
            body = body[:3000] + b"wrong" + body[3005:]
        span = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"} if start else {}
        return self.reply(206 if start else 200, body[start:], fault == "drop", **span)

    def reply(self, status, body=b"", drop=False, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:100_000] if drop else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(data, tmp_path):
    """Serves the data folder. Each request for a file meets the next of `faults`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, server.faults, server.starts = data, [], []
        server.cache = tmp_path / "cache"
        server.env = {
            "PULLARM_OFFLINE": "0",
            "PULLARM_MIRROR": f"http://127.0.0.1:{server.server_port}",
            "PULLARM_CACHE": str(server.cache),
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def downloaded(mirror):
    return {path.name: path.read_bytes() for path in mirror.cache.rglob("*.zip*")}


def original(data):
    return {ARCHIVE: (data / "movielens" / ARCHIVE).read_bytes()}


@pytest.mark.parametrize("name", ["wheel", *PUBLIC, *(f"synthetic_{kind}" for kind in SYNTHETIC)])
def test_every_named_dataset_runs(cli, data, name):
    flags = ["--policy", "approx_lin_ucb", "--rounds", 20, "--seeds", 1]
    (run,) = cli.json("run", name, "--data", data, *flags)["runs"]
    assert (run["dataset"], run["rounds"]) == (name, 20)


def test_movielens_pays_for_each_of_several_choices(cli, data):
    flags = ["--policy", "random", "--set", "policy.k=200", "--seeds", 1]
    (run,) = cli.json("run", "movielens", "--data", data, *flags)["runs"]
    assert (run["rounds"], run["regret"]) == (525, 0)
    assert 3 * 525 < run["reward"] <= 4 * 525


@pytest.mark.parametrize("name", PUBLIC)
def test_info_gives_size_licence_and_credit_without_the_files(cli, name):
    info = cli.json("data", "info", name)
    text = cli("data", "info", name).stdout
    for download in info["downloads"]:
        assert download["path"] is None
        assert len(download["sha256"]) == 64
        assert download["url"].endswith("/" + download["name"])
        assert f"{download['bytes'] / 1e6:.1f} MB" in text or " kB" in text
    assert info["credit"] in text
    assert info["licence"] in text


def test_bad_usage(cli, tmp_path):
    assert "get or info" in cli.refusal("data", "fetch", "mnist")
    assert "mnist" in cli.refusal("data", "info", "mnsit")
    assert "nothing to download" in cli.refusal("data", "get", "wheel")
    assert "ml-32m" in cli.refusal("data", "get", "movielens", "--set", "version=ml-1m")
    assert "name the folder" in cli.refusal("run", "mnist", "--data", __file__)
    assert "does not exist" in cli.refusal("run", "mnist", "--data", tmp_path / "absent")


def test_offline_forbids_even_the_mirror(cli, mirror, tmp_path):
    env = mirror.env | {"PULLARM_OFFLINE": "1"}
    message = cli.refusal("run", "movielens", "--data", tmp_path, env=env)
    assert all(word in message for word in [ARCHIVE, str(tmp_path), "PULLARM_OFFLINE"])
    assert mirror.starts == []


def test_first_use_downloads_once_and_leaves_the_data_folder_alone(cli, mirror, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    command = ["run", "statlog", "--data", folder, "--rounds", 10, "--policy", "random"]
    assert "downloading statlog+shuttle.zip" in cli(*command, env=mirror.env).stderr
    assert "downloading" not in cli(*command, env=mirror.env).stderr
    assert (mirror.starts, list(folder.iterdir())) == ([0], [])


def test_get_fetches_every_file_from_a_flat_mirror_into_a_folder(cli, data, mirror, tmp_path):
    mirror.root = data / "mnist"
    info = cli.json("data", "get", "mnist", "--out", tmp_path / "out", env=mirror.env)
    paths = sorted(download["path"] for download in info["downloads"])
    assert paths == sorted(map(str, (tmp_path / "out" / "mnist").iterdir()))
    assert len(paths) == 4


def test_redirects_drops_and_refusals_are_ridden_out(cli, data, mirror):
    mirror.faults = ["redirect", "drop", "busy", "redirect", "drop"]
    cli("data", "get", "movielens", env=mirror.env)
    assert mirror.starts == [0, 0, 100_000, 100_000, 100_000, 200_000]
    assert downloaded(mirror) == original(data)


def test_a_later_command_resumes(cli, data, mirror):
    mirror.faults = ["drop"] + ["busy"] * 4
    assert "503" in cli("data", "get", "movielens", env=mirror.env, status=1).stderr
    assert list(downloaded(mirror)) == [ARCHIVE + ".part"]
    cli("data", "get", "movielens", env=mirror.env)
    assert (mirror.starts[-1], downloaded(mirror)) == (100_000, original(data))


@pytest.mark.parametrize("name", ["mnist", "movielens", "statlog"])
def test_wrong_bytes_are_refused_and_deleted(cli, mirror, name):
    mirror.faults = ["wrong"]
    assert "checksum" in cli("data", "get", name, env=mirror.env, status=1).stderr
    assert list((mirror.cache / name).iterdir()) == []


def test_processes_at_once_share_one_download(cli, data, mirror):
    mirror.faults = ["slow"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: cli("data", "get", "movielens", env=mirror.env), range(3)))
    assert (mirror.starts, downloaded(mirror)) == ([0], original(data))
