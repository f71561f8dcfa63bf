import pytest
from typer.main import get_command
from typer.testing import CliRunner

from signtext.cli import app

SINGLE = [
    (name, option.opts)
    for name, command in get_command(app).commands.items()
    for option in command.params
    if option.param_type_name == "option" and not (option.is_flag or option.multiple)
]


@pytest.mark.parametrize(("command", "names"), SINGLE, ids=str)
@pytest.mark.slow
def test_no_option_takes_a_second_value_in_silence(command, names):
    result = CliRunner().invoke(app, [command, f"{names[0]}=a", names[-1], "b"])
    assert result.exit_code == 2 and f"{names[0]} takes one value" in result.stderr


def test_flags_and_lists_may_be_repeated():
    arguments = "evaluate --oracle a --oracle b --json --json --help"
    assert CliRunner().invoke(app, arguments).exit_code == 0
