import json

import click
import pytest

from mpxface_cli.main import main
from tests.helpers import write_folders


def options_of(group, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from options_of(command, (*words, name))
        for option in command.params:
            if isinstance(option, click.Option):
                yield " ".join((*words, name)), option


def test_no_option_drops_a_repeat(mpxface):
    single = [(command, option) for command, option in options_of(main) if not option.multiple]
    assert {("eval", "db"), ("pose train", "db")} <= {(c, option.name) for c, option in single}
    for command, option in single:
        flag = option.opts[-1]
        if not option.is_flag:
            error = mpxface(f"{command} {flag} 1 {flag}=2", fails=True).stderr
            assert f"{flag} is given 2 times (1, 2)" in error
        for opposite in option.secondary_opts:
            assert "contradict" in mpxface(f"{command} {flag} {opposite}", fails=True).stderr


@pytest.mark.parametrize("command", ["eval", "enroll people.db", "pose eval", "pose train m.npz"])
def test_no_parameter_is_set_twice(mpxface, command):
    error = mpxface(f"{command} --set shift=1 --set shift=2", fails=True).stderr
    assert "shift is given twice" in error


def test_the_same_value_may_be_repeated(mpxface):
    assert mpxface("datasets --format json --format json").stdout.startswith(("[", "{"))


def parse_far(command, text):
    (option,) = (each for each in main.commands[command].params if each.name == "far")
    return option.type.convert(text, option, None)


@pytest.mark.parametrize("text", ["0,1%", "0.1%", " 0,1 % ", "0,001", ".001", "1e-3", "1,0e-3"])
def test_every_command_reads_a_rate_alike(text):
    assert parse_far("eval", text) == [0.001]
    assert {parse_far(command, text) for command in ("enroll", "identify", "verify")} == {0.001}


@pytest.mark.parametrize(
    "text", ["1%,0.1%", "0.001, 0.01", "1%,0,1%", "0,1%,1%", "0,01,0,001", "1e-3,1%,0.01"]
)
def test_a_list_of_rates_may_have_decimal_commas(text):
    assert parse_far("eval", text) == [0.01, 0.001]


def test_a_comma_is_a_decimal_point_where_there_is_only_one_rate():
    assert parse_far("enroll", "1,5%") == 0.015


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("eval --far 1,5%", "decimal point or separate two rates. Write 1.5% or 1%,5%."),
        ("eval --stranger-far 20%,10,1%", "Write 10.1% or 10%,1%."),
        ("eval --far 1%,", "'' is not one rate"),
        ("eval --far 1%,5", "'5' is not between 0 and 1"),
        ("enroll people.db --far 1%,0.1%", "is not one rate"),
        ("enroll people.db --far 0", "is not between 0 and 1"),
    ],
)
def test_a_rate_that_cannot_be_read_gets_its_cause(mpxface, command, cause):
    assert cause in mpxface(command, fails=True).stderr


@pytest.mark.slow
def test_a_decimal_comma_reaches_the_evaluation_and_the_gallery(mpxface, faces, tmp_path):
    write_folders(tmp_path / "set", *faces)
    options = "--method eigenfaces --far 0,1%"
    run = json.loads(mpxface(f"eval --db set --train 2 --splits 1 {options} --format json").stdout)
    assert list(run["results"][0]["metrics"]["tar_percent"]) == ["0.001"]
    mpxface(f"enroll people.db set --cropped {options}")
    assert json.loads(mpxface("info people.db --format json").stdout)["far"] == 0.001
