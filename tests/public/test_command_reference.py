"""docs/reference/commands.md says what `--help` says: no command, option, choice or default is missing or stale."""

import re

import click
import pytest

from asconlink import cli
from support import ROOT

PAGE = (ROOT / "docs/reference/commands.md").read_text()
SECTIONS = dict(re.findall(r"^### ([^\n]*)\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL))


def contexts(command, name, parent=None):
    context = click.Context(command, parent, name)
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from contexts(command.get_command(context, child), child, context)
    else:
        yield context


COMMANDS = {context.command_path: context for context in contexts(cli._asconlink, "asconlink")}
each_command = pytest.mark.parametrize("name", COMMANDS)


def options(name):
    return [param for param in COMMANDS[name].command.params if isinstance(param, click.Option)]


def help_of(name, option):
    return option.get_help_record(COMMANDS[name])[1]


def rows(name):
    """The cells of each row of a command's table, by the option's first flag."""
    found = re.findall(r"^\| `((--[\w-]+)[^`]*)` \|(.*?)\|(.*)\|$", SECTIONS[name], re.MULTILINE)
    return {flag: (usage, default.strip(), meaning) for usage, flag, default, meaning in found}


def quoted(text):
    return set(re.findall(r"`([^`]+)`", text))


def listed(opening, text):
    """The rest of the sentence that opens with these words."""
    found = re.search(rf"{opening} (.*?)\.(\s|$)", text, re.DOTALL)
    return found[1] if found else ""


def documented_choices(meaning):
    if "Any [suite](#suites)" in meaning:
        return quoted(SECTIONS["Suites"]) - quoted(meaning.partition(" but ")[2])
    return quoted(listed("One of", meaning))


def test_it_has_every_command_and_no_other():
    assert {heading for heading in SECTIONS if heading.startswith("asconlink")} == COMMANDS.keys()


@each_command
def test_it_has_the_arguments(name):
    pieces = COMMANDS[name].command.collect_usage_pieces(COMMANDS[name])
    usage = " ".join([name, *(piece for piece in pieces if options(name) or piece != "[OPTIONS]")])
    assert SECTIONS[name].strip().splitlines()[0] == f"`{usage}`"


@each_command
def test_it_has_every_option_and_no_other(name):
    """A row's first cell has the option's flags, and a placeholder if it takes a value."""
    usages = [usage for usage, _, _ in rows(name).values()]
    documented = {(*re.findall(r"--[\w-]+", usage), bool(re.search(" [A-Z]", usage))) for usage in usages}
    assert documented == {(*option.opts, not option.is_flag) for option in options(name)}


@each_command
def test_it_has_every_choice_and_no_other(name):
    for option in options(name):
        choices = getattr(option.type, "choices", re.findall(r"[\w-]+", listed("One of", help_of(name, option))))
        assert documented_choices(rows(name)[option.opts[0]][2]) == set(choices), option.opts


@each_command
def test_it_has_the_defaults(name):
    """A default in backticks is literal. Any other is described in words, which `--help` must do too."""
    for option in options(name):
        text, default = help_of(name, option), rows(name)[option.opts[0]][1]
        if shown := re.search(r"\[default: ([^;\]]+)", text):
            assert default == f"`{shown[1]}`", option.opts
        elif default.startswith("`"):
            assert re.search(rf"Default: {re.escape(default.strip('`'))}[.,](\s|$)", text), option.opts


def test_it_has_the_types_of_source():
    types = listed("The types are", COMMANDS["asconlink read"].command.help).replace(" and ", ", ")
    documented = quoted(listed("The types of source are", SECTIONS["asconlink read"]))
    assert documented == set(re.findall(r"[\w-]+", types)) >= {"csv"}


def test_the_examples_of_the_whole_manual_use_options_that_exist():
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
    scripts = "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL))
    examples = re.findall(r"(?<!-C )\b(asconlink (?:bench )?[a-z-]+)([^#&|\n]*)", scripts)
    assert examples
    for name, rest in examples:
        flags = {flag for option in options(name) for flag in option.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= flags, name + rest
