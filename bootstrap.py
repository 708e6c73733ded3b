"""Set up `.venv` beside this file if need be, then run the program or the tests in it.

    python3 bootstrap.py --dataset=demo-social    the same arguments as `recbole-social`
    python3 bootstrap.py test                     the tests; further arguments go to pytest
    python3 bootstrap.py setup                    only the set-up

This file runs on any Python, old ones too, so that it can say which one is needed.
"""

import hashlib
import os
import subprocess
import sys

ROOT = os.path.dirname(os.path.abspath(__file__))
VENV = os.path.join(ROOT, ".venv")
PYTHON = os.path.join(VENV, *(["Scripts", "python.exe"] if os.name == "nt" else ["bin", "python"]))
TORCH = "torch==2.13.0"  # The release that the tests and the published figures ran on.
RECBOLE = "recbole==1.2.1"
PYTHONS = [sys.executable, "python3.11", "python3.12", "python3.13", "python3.10"]
IS_SUPPORTED = "import sys; sys.exit(sys.version_info < (3, 10))"
UNSUPPORTED = """recbole-social needs Python 3.10 or later. This is Python {}.{}, and no newer one
is on the PATH. Install one, for example with `uv python install 3.11` or from python.org, then run
this command again."""


def works(python):
    with open(os.devnull, "w") as nowhere:
        try:
            return subprocess.call([python, "-c", IS_SUPPORTED], stderr=nowhere) == 0
        except OSError:
            return False


def run(*command):
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit("The set-up failed at: " + " ".join(command))


def set_up(extras):
    if not works(PYTHON):
        found = [python for python in PYTHONS if works(python)]
        if not found:
            sys.exit(UNSUPPORTED.format(*sys.version_info))
        run(found[0], "-m", "venv", "--clear", VENV)
    with open(os.path.join(ROOT, "pyproject.toml"), "rb") as file:
        digest = hashlib.sha256(file.read() + ROOT.encode()).hexdigest()[:16]
    stamp = os.path.join(VENV, "installed-" + digest)
    if not any(os.path.exists(stamp + installed) for installed in (extras, "[dev]")):
        sys.stderr.write("Installing into " + VENV + ". This takes a few minutes, once.\n")
        run(PYTHON, "-m", "pip", "install", "--quiet", TORCH)
        run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ROOT + extras)
        run(PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", RECBOLE)  # See pyproject.toml.
        open(stamp + extras, "w").close()


def main(arguments):
    verb = arguments[0] if arguments else None
    set_up("[dev]" if verb in ("test", "setup") else "")
    if verb == "test":
        return subprocess.call([PYTHON, "-m", "pytest"] + arguments[1:], cwd=ROOT)
    if verb == "setup":
        return 0
    return subprocess.call([PYTHON, os.path.join(ROOT, "run_recbole_social.py")] + arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
