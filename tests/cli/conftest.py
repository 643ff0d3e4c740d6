import pytest
from click.testing import CliRunner

from mpxface_cli.main import main


@pytest.fixture
def mpxface(tmp_path, monkeypatch):
    """Return a function that runs the command in a scratch folder and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(command_line, fails=False):
        result = CliRunner().invoke(main, command_line, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run
