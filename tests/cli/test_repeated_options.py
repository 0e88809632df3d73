import click

from secondread.app.cli import secondread


def commands(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


def test_every_option_that_takes_one_value_is_refused_when_repeated(cli, tmp_path):
    tried = set()
    for path, command in commands(secondread):
        for option in command.params:
            if isinstance(option, click.Option) and not (option.is_flag or option.multiple):
                values = ["1"] * option.nargs
                done = cli(*path, option.opts[0], *values, option.opts[-1], *values)
                assert (path, done.code) == (path, 2)
                assert "takes one value, and was given 2 times" in done.err
                tried.add((*path, option.name))
    assert {("compare", "baseline"), ("queue", "open", "project")} <= tried


def test_flags_may_repeat_and_a_value_may_look_like_its_option(cli, team):
    team.run()
    team.policy("rules: [{id: r, metric: correct, min: 0.5}]")
    assert cli("gate", "v1", "--json", "--json").code == 4
    assert "takes one value" not in cli("gate", "v1", "--project", "--project").err
    assert "given 2 times" in cli("gate", "v1", "--project=a", "--project", "b").err
