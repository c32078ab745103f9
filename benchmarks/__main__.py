"""python -m benchmarks [NAME...]: run the named benchmarks, or all of them."""

import os
import platform
import subprocess
import sys
from importlib import import_module
from pathlib import Path

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if path.stem != "timing")

if __name__ == "__main__":
    wanted = sys.argv[1:] or NAMES
    if unknown := set(wanted) - set(NAMES):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(NAMES)}")
    if len(wanted) == 1:
        print(
            f"\n## {wanted[0]} ({os.cpu_count()} cores, {platform.machine()}, Python "
            f"{platform.python_version()})"
        )
        del sys.argv[1:]
        import_module(f"benchmarks.{wanted[0]}").main()
    else:  # each in its own process, so that no peer's threads linger
        sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in wanted))
