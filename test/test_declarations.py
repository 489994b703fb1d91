"""HPE_WRITE_DOCS=1 rewrites the settings page from the declarations."""

import os
from pathlib import Path

from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.messages import node_settings
from hpe_ros.settings import Settings, declarations
from hpe_ros.train.pose_settings import TrainingSettings

ROOT = Path(__file__).parents[1]
SECTIONS = {
    "Pipeline: the pose node, `hpe run`, `eval` and `bench`, and `Settings`": Settings,
    "Inputs of the pose node": node_settings.InputSettings,
    "Outputs of the pose node and the fusion node": node_settings.OutputSettings,
    "Lifecycle of both": node_settings.LifecycleSettings,
    "Fusion node": node_settings.FusionSettings,
    "Camera node": node_settings.PlayerSettings,
    "Sources of `hpe run` and `hpe train pose`": SourceSettings,
    "`hpe train pose`": TrainingSettings,
}
INTRODUCTION = """# Settings

A setting `min_score` is the ROS parameter `min_score` and the flag `--min-score`. A running node takes a new value
for those marked live; the others change while it is unconfigured. This page is generated from the declarations by
`test/test_docs.py`.
"""


def test_the_settings_page_matches_the_declarations():
    lines = [INTRODUCTION]
    for title, group in SECTIONS.items():
        lines += [f"## {title}\n", "| Name | Default | Allowed | Live | Meaning |", "|---|---|---|---|---|"]
        for name, default, about in declarations(group):
            shown = f"`{str(default).lower() if isinstance(default, bool) else default}`" if default != "" else ""
            lines.append(
                f"| `{name}` | {shown} | {about.allowed} | {'yes' * about.live} | {about.description} |".replace(
                    "<name>", "`<name>`"
                )
            )
        lines.append("")
    if os.environ.get("HPE_WRITE_DOCS"):
        (ROOT / "docs/settings.md").write_text("\n".join(lines))
    assert (ROOT / "docs/settings.md").read_text() == "\n".join(lines)
