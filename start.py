"""Set up the course and open it: `python3 start.py`. To run its tests: `python3 start.py test`."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_TORCH = "https://download.pytorch.org/whl/cpu"


def run(*arguments: object, quiet: bool = False) -> bool:
    output = subprocess.DEVNULL if quiet else None
    command = [str(PYTHON), "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, stdout=output, stderr=output).returncode == 0


def set_up(extra: str) -> None:
    """A stamp is written only after everything is installed, so an interrupted run starts again."""
    recipe = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    version = hashlib.sha256(b"".join([*recipe, bytes(ROOT)])).hexdigest()[:16]
    if PYTHON.exists() and any(
        (VENV / f"ready-{name}-{version}").exists() for name in (extra, "dev")
    ):
        return
    if not (PYTHON.exists() and run("pip", "--version", quiet=True)):
        venv.create(VENV, with_pip=True, clear=True, symlinks=os.name != "nt")
    install = ("pip", "install", "--constraint", "constraints.txt")
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        # The usual Linux build carries several GB of CUDA. If this fails, the next step gets that.
        print("Looking for the small CPU build of torch...", flush=True)
        run(*install, "--no-deps", "--retries=0", "--index-url", CPU_TORCH, "torch", quiet=True)
    if not run(*install, "--editable", f".[{extra}]"):
        sys.exit(
            "Installing failed. Check the network and free disk space (3 GB), then run this again."
        )
    (VENV / f"ready-{extra}-{version}").touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036  (this runs before anything is installed)
        sys.exit("The course needs Python 3.11 or later.")
    arguments = sys.argv[1:]
    if arguments[:1] == ["test"]:
        set_up("dev")
        sys.exit(0 if run("prefixlab", "fetch") and run("pytest", "--nbval", *arguments[1:]) else 1)
    set_up("course")
    if arguments[:1] not in (["doctor"], ["fetch"], ["explain"], ["replay"]):
        os.chdir(ROOT)
        arguments.insert(0, "lab")
    command = [str(PYTHON), "-m", "prefixlab", *arguments]
    if os.name == "posix":
        os.execv(PYTHON, command)
    sys.exit(subprocess.run(command).returncode)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run the same command to carry on.")
