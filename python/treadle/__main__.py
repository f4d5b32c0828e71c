"""The `treadle` command, which is the C program that comes in the package."""

import os
import signal
import sys
from importlib.resources import files


def main() -> None:
    program = str(files("treadle") / "bin" / "treadle")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and so would the program
    try:
        os.execv(program, ["treadle", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"treadle: cannot run {program}: {error.strerror}")


if __name__ == "__main__":
    main()
