"""How `scripts/run.py` hands over to its command."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the command is a shell's")

AS_ON_WINDOWS = """
import runpy, signal, sys, types
become = runpy.run_path(sys.argv[1])["become"]
become.__globals__["sys"] = types.SimpleNamespace(platform="win32", exit=sys.exit)
signal.SIGBREAK = signal.SIGUSR1
become(sys.argv[2:])
"""


@pytest.mark.parametrize("name", ["INT", "USR1"])
def test_on_windows_it_waits_through_a_signal_and_gives_the_status(root, name):
    # The console signals the whole group, which here is the script and its command.
    command = ["sh", "-c", f"trap '' {name}; kill -{name} 0; sleep 0.1; echo $PPID; exit 130"]
    arguments = [sys.executable, "-c", AS_ON_WINDOWS, root / "scripts" / "run.py", *command]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, process_group=0) as script:
        assert (int(script.stdout.read()), script.wait()) == (script.pid, 130)


def test_an_unknown_command_is_named(script):
    with pytest.raises(SystemExit, match="no command 'no-such-thing'"):
        script("run")["become"](["no-such-thing"])
