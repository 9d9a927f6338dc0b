"""The command, with the formats and the encoders that only Python's libraries supply."""

from __future__ import annotations

import os
import signal
import sys

from pullarm._native import ffi, lib


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until the command takes Ctrl-C over
    arguments = [ffi.new("char[]", os.fsencode(argument)) for argument in sys.argv]
    return int(lib.cli_main(len(arguments), [*arguments, ffi.NULL]))


if __name__ == "__main__":
    sys.exit(main())
