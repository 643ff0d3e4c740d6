import click
import pytest

from mpxface_cli.main import main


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
