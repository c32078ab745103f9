"""The command line: it parses arguments and prints, and imports the rest only when a command runs."""

import atexit
import gc
import io
import os
import sys

INTERRUPTED = 130


def main() -> None:
    # Libraries make objects by the hundred thousand, and searching them for garbage would slow a small job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from softgauge.cli.commands import app
    from softgauge.errors import InputError

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe cannot encode every tag name
            stream.reconfigure(errors="backslashreplace")
    if os.environ.get("SOFTGAUGE_CURVES"):  # the workbench draws these
        from softgauge.solvers.training import watchers

        watchers.append(
            lambda *point: print("curve {} {} {:.6g}\n".format(*point), end="", file=sys.stderr, flush=True)
        )
    try:
        app(prog_name="softgauge")
    except InputError as error:
        print(f"softgauge: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as end:
        if end.code == INTERRUPTED:  # Python would wait for the threads that are still fitting
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
