"""Four workers on loopback, and beside them the process that learns."""

import subprocess
import sys
from pathlib import Path
from typing import Any

pythonpath = str(Path(__file__).parent)
wsgi_app = "service:app"
worker_class = "uvicorn_worker.UvicornWorker"
workers = 4
bind = "127.0.0.1:8080"


def when_ready(server: Any) -> None:
    server.updater = subprocess.Popen([sys.executable, Path(pythonpath, "service.py")])


def on_exit(server: Any) -> None:
    server.updater.terminate()
