"""The `erduck` command: the stock DuckDB shell, started with an init file that loads erduck."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import erduck
from erduck.bridge.sql_text import literal
from erduck.errors import ErduckError
from erduck.shell import worker
from erduck.shell.startup import loading_sql

# The shell's flags whose next argument is a value, however much it looks like a flag.
_FLAGS_WITH_VALUE = {"c", "cmd", "f", "format-file", "init", "manual", "newline", "nullvalue", "s", "separator"}
_HELP = """: the DuckDB shell, with functions that find the rows that describe the same thing

  erduck [OPTIONS] [DATABASE]     start the shell, then: FROM er_link('a', 'b');
  erduck review DATABASE A [B]    answer questions about pairs, which improves the result
  erduck --compile                compile everything now, as for a container image
  erduck --init-sql               print the SQL that loads erduck into another client

The shell's own options:
"""


def main() -> None:
    arguments = sys.argv[1:]
    try:
        if arguments == ["--worker"]:
            worker.main()
        elif arguments == ["--init-sql"]:
            sys.stdout.buffer.write(loading_sql().encode())
        elif arguments == ["--compile"]:
            from erduck.shell.warm_up import compile_kernels

            compile_kernels()
        elif arguments[:1] == ["review"]:
            _review(arguments[1:])
        else:
            _run_shell(arguments)
    except ErduckError as error:
        sys.exit(f"erduck: {error}")


def _review(arguments: list[str]) -> None:
    import argparse
    import json

    import duckdb

    parser = argparse.ArgumentParser(prog="erduck review", description="Asks about pairs, and saves your answers.")
    parser.add_argument("database")
    parser.add_argument("a", help="a table or a file")
    parser.add_argument("b", nargs="?", help="leave it out to review the duplicates within a")
    parser.add_argument("--labels", default="labels", help="the table of answers, which is made if it is not there")
    parser.add_argument(
        "--options", type=json.loads, default={}, help="""er_link's, as JSON: '{"exclude": ["note"]}'"""
    )
    given = parser.parse_args(arguments)
    try:
        with erduck.connect(given.database) as con:
            erduck.review(con, given.a, given.b, given.labels, **given.options)
    except duckdb.Error as error:
        raise ErduckError(str(error)) from error


def _run_shell(arguments: list[str]) -> None:
    passed, flags = _without_init_flags(arguments)
    if "safe" in flags:
        raise ErduckError("-safe forbids loading extensions. Pass -cmd .safe_mode, which takes effect after erduck's.")
    if flags.keys() & {"h", "help", "version"}:
        from importlib.metadata import version

        print(f"erduck {version('erduck')}" + ("" if "version" in flags else _HELP), flush=True)
        sys.exit(subprocess.call([_find_shell(), *passed]))
    loading, shell = loading_sql(keep_unsigned="unsigned" in flags), _find_shell()
    script = ".startup_text version\n" + _pip_extensions() + loading + _users_init(flags)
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


def _pip_extensions() -> str:
    """Adds the folder that pip installs DuckDB's extensions in to those that are searched."""
    folders = [Path(folder).with_name(".duckdb_extensions") for folder in _shell_package()]
    return "".join(
        f"SET extension_directories = ['~/.duckdb/extensions', {literal(str(folder))}];\n"
        for folder in folders
        if folder.is_dir()
    )


def _shell_package() -> list[str]:
    package = importlib.util.find_spec("duckdb_cli")
    return [*(package.submodule_search_locations or [])] if package else []


def _find_shell() -> str:
    folders = _shell_package()
    wanted = os.environ.get("ERDUCK_DUCKDB")
    shell = shutil.which(wanted or "duckdb", path=os.pathsep.join([*([] if wanted else folders), *os.get_exec_path()]))
    if shell is None:
        raise ErduckError(
            f"The DuckDB shell '{wanted or 'duckdb'}' was not found. Run `pip install duckdb-cli`, or set "
            "ERDUCK_DUCKDB to your own duckdb binary."
        )
    if str(Path(shell).parent) not in folders:
        found = subprocess.run([shell, "-version"], capture_output=True, text=True, check=False).stdout.strip()
        if re.match(r"v?[01]\.", found):
            raise ErduckError(
                f"erduck needs DuckDB 2.0 or later, and '{shell}' is {found.split()[0]}. Upgrade it, or unset "
                "ERDUCK_DUCKDB to use the shell that comes with erduck."
            )
    return shell
