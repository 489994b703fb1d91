"""What the subcommands share: flags from the declarations of settings, and settings from flags."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from hpe_ros.errors import HpeError
from hpe_ros.settings import declarations

Group = TypeVar("Group")


def add_command(
    commands: Any, name: str, summary: str, work: Callable[[Namespace], int], *groups: type
) -> ArgumentParser:
    """Adds a subcommand with a flag for each setting in `groups`. `work` returns its exit status."""
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(work=work)
    for group in groups:
        _add_settings(parser, group)
    return parser


def settings_from(options: Namespace, group: type[Group]) -> Group:
    """The settings of one class, as the flags give them."""
    return group(**{name: getattr(options, name) for name, _, _ in declarations(group)})


def flag_of(name: str) -> str:
    """The flag of a setting: --min-score for min_score."""
    return f"--{name.replace('_', '-')}"


def user_path(text: str) -> Path:
    """Expands ~, which a shell leaves alone in --flag=~/file."""
    return Path(text).expanduser()


def check_plots(path: Path | None) -> None:
    """Refuses, before any work, a value of --plots that can't be written."""
    from hpe_ros.io.sinks import check_outputs

    if path is None:
        return
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise HpeError(f"The name of the plots must end in .png, .svg or .pdf, unlike {path}.")
    check_outputs([path], [])


def _add_settings(parser: ArgumentParser, group: type) -> None:
    for name, default, about in declarations(group):
        if isinstance(default, bool):
            action: Any = BooleanOptionalAction if default else "store_true"
            parser.add_argument(flag_of(name), action=action, default=default, help=about.description)
            continue
        details = [about.allowed] if about.allowed else []
        if default != "":
            details.append(f"default: {default}")
        text = f"{about.description} ({'; '.join(details)})" if details else about.description
        parser.add_argument(flag_of(name), type=type(default), default=default, help=text)
