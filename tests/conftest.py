import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets are not beside the project")
    return SHARED / "data"


@pytest.fixture
def softgauge(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in an empty folder. It must end with the status `expect`."""
    from softgauge.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*words, expect=0):
        monkeypatch.setattr(sys, "argv", ["softgauge", *map(str, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == expect, err
        return subprocess.CompletedProcess(words, expect, out, err)

    return run
