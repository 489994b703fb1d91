"""What the subcommands share: flags from the declarations of settings, their help, and settings from flags."""

import textwrap
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.settings import Settings, declarations

Group = TypeVar("Group")

NETWORK = ("model", "runtime", "precision", "threads", "profile")
_HEADINGS = {
    "the network": NETWORK,
    "keypoint files": ("image_size", "stamp_unit", "skeleton"),
    "bags": ("topic", "depth_topic", "fixed_frame", "base_frame", "camera_frame"),
}
_OTHER_HEADINGS = {Settings: "people", SourceSettings: "the camera"}  # for a class's remaining settings
_PLACEHOLDERS = {
    "camera_info": "YAML",
    "camera_pose": "FILE",
    "depth": "FOLDER",
    "image_size": "WxH",
    "ignore_mask": "IMAGE",
    "lifter": "ONNX",
}


class HelpFormatter(RawDescriptionHelpFormatter):
    """Keeps the examples' lines, and has room for a long flag beside its text."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=28)


def add_command(
    commands: Any, name: str, summary: str, work: Callable[[Namespace], int], operands: str, examples: str
) -> ArgumentParser:
    """Adds a subcommand whose help starts with `examples`, one a line. `work` returns its exit status."""
    lines = textwrap.indent(textwrap.dedent(examples).strip(), "  ")
    parser = commands.add_parser(
        name,
        help=summary,
        usage=" ".join(filter(None, ["%(prog)s", operands, "[options]"])),
        description=f"{textwrap.fill(summary, 78)}\n\nexamples:\n{lines}",
        formatter_class=HelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(work=work)
    return parser


def add_settings(parser: ArgumentParser, group: type, shown: Collection[str] | None = None) -> None:
    """Adds a flag for each setting of a class, under headings. With `shown`, the others work but have no help."""
    sections: dict[str, Any] = {}
    for name, default, about in declarations(group):
        heading = next((title for title, names in _HEADINGS.items() if name in names), None)
        heading = heading or _OTHER_HEADINGS.get(group, "training")
        if heading not in sections:
            sections[heading] = parser.add_argument_group(heading)
        how: dict[str, Any]
        details = []
        if isinstance(default, bool):
            how = {"action": BooleanOptionalAction if default else "store_true"}
        else:
            placeholder = _PLACEHOLDERS.get(name, "NAME" if isinstance(default, str) else "N")
            how = {"type": type(default), "metavar": placeholder}
            details = [about.allowed] if about.allowed else []
            if default != "":
                details.append(f"default: {default}")
        text = f"{about.description} ({'; '.join(details)})" if details else about.description
        text = text.replace("%", "%%") if shown is None or name in shown else SUPPRESS
        # Set afterwards, since Python 3.10 appends the default to a boolean's help, also to a hidden one's.
        sections[heading].add_argument(flag_of(name), default=default, **how).help = text


def settings_from(options: Namespace, group: type[Group]) -> Group:
    """The settings of one class, as the flags give them."""
    return group(**{name: getattr(options, name) for name, _, _ in declarations(group)})


def files_of(settings: Settings) -> list[str]:
    """The files that these settings may name."""
    return [name for name in (settings.model, settings.lifter, settings.ignore_mask) if name]


def flag_of(name: str) -> str:
    """The flag of a setting: --min-score for min_score."""
    return f"--{name.replace('_', '-')}"


def user_path(text: str) -> Path:
    """Expands ~, which a shell leaves alone in --flag=~/file."""
    return Path(text).expanduser()
