"""The command line: it parses arguments and prints, and imports the rest only when a command runs."""

import io
import sys


def main() -> None:
    from softgauge.cli.commands import app
    from softgauge.errors import InputError

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe cannot encode every tag name
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="softgauge")
    except InputError as error:
        print(f"softgauge: {error}", file=sys.stderr)
        sys.exit(2)
