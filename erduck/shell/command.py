"""The `erduck` command: the stock DuckDB shell, started with an init file that loads erduck."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from erduck.errors import ErduckError
from erduck.shell import worker
from erduck.shell.startup import loading_sql

# The shell's flags whose next argument is a value, however much it looks like a flag.
_FLAGS_WITH_VALUE = {"c", "cmd", "f", "format-file", "init", "manual", "newline", "nullvalue", "s", "separator"}


def main() -> None:
    arguments = sys.argv[1:]
    try:
        if arguments == ["--worker"]:
            worker.main()
        elif arguments == ["--init-sql"]:
            sys.stdout.buffer.write(loading_sql().encode())
        else:
            _run_shell(arguments)
    except ErduckError as error:
        sys.exit(f"erduck: {error}")


def _run_shell(arguments: list[str]) -> None:
    passed, flags = _without_init_flags(arguments)
    if "safe" in flags:
        raise ErduckError("-safe forbids loading extensions. Pass -cmd .safe_mode, which takes effect after erduck's.")
    script = ".startup_text version\n" + loading_sql(keep_unsigned="unsigned" in flags) + _users_init(flags)
    shell = _find_shell()
    os.environ["ERDUCK_PYTHON"] = sys.executable
    if sys.platform == "win32":  # which has no exec
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "erduck.sql").write_text(script, encoding="utf-8")
            signal.signal(signal.SIGINT, lambda *_: None)
            sys.exit(subprocess.call([shell, "-unsigned", "-init", Path(folder, "erduck.sql"), *passed]))
    with tempfile.TemporaryFile() as init:  # it has no name, so nothing is left to remove
        init.write(script.encode(errors="surrogateescape"))
        init.seek(0)
        os.set_inheritable(init.fileno(), True)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the shell would inherit that
        # Through /proc, the file reaches even a shell that a wrapper script starts with its descriptors closed.
        descriptors = f"/proc/{os.getpid()}/fd" if sys.platform == "linux" else "/dev/fd"
        os.execv(shell, [shell, "-unsigned", "-init", f"{descriptors}/{init.fileno()}", *passed])


def _without_init_flags(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The arguments to pass on, and every flag's value. The shell reads only one init file, which must be erduck's."""
    passed, flags, rest = [], {}, iter(arguments)
    for argument in rest:
        name = argument.lstrip("-") if argument.startswith("-") else ""
        values = [value for _, value in zip(range(name in _FLAGS_WITH_VALUE), rest, strict=False)]
        flags[name] = "".join(values)
        if name != "no-init" and not (name == "init" and values):
            passed += [argument, *values]
    return passed, flags


def _users_init(flags: dict[str, str]) -> str:
    path = Path(flags.get("init") or Path.home() / ".duckdbrc")
    if "no-init" in flags or not ("init" in flags or path.exists()):
        return ""
    quoted = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'.read "{quoted}"\n'


def _find_shell() -> str:
    package = importlib.util.find_spec("duckdb_cli")
    folders = [*(package.submodule_search_locations or [])] if package else []
    wanted = os.environ.get("ERDUCK_DUCKDB")
    shell = shutil.which(wanted or "duckdb", path=os.pathsep.join([*([] if wanted else folders), *os.get_exec_path()]))
    if shell is None:
        raise ErduckError(
            f"The DuckDB shell '{wanted or 'duckdb'}' was not found. Run `pip install duckdb-cli`, or set "
            "ERDUCK_DUCKDB to your own duckdb binary."
        )
    return shell
