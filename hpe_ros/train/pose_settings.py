"""The options of `hpe train pose`."""

from dataclasses import dataclass

from hpe_ros.settings import Checked, setting


@dataclass(frozen=True)
class TrainingSettings(Checked):
    size: str = setting("small", "Of the network; small is meant for a CPU.", choices=("small", "medium", "large"))
    side: int = setting(
        768, "The input's longer side, at most; images are shrunk to fit.", unit="pixels", limits=(128, 2048)
    )
    crop: int = setting(
        0, "The side of a training crop; 0 takes two and a half typical people.", unit="pixels", limits=(0, 2048)
    )
    steps: int = setting(10_000, "Batches to train on.", limits=(1, 10**8))
    batch: int = setting(24, "Crops in a batch.", limits=(2, 4096))
    learning_rate: float = setting(0.004, "At its peak.", limits=(1e-6, 1))
    augment: float = setting(1.0, "The strength of zoom, turn, mirror and colour changes.", limits=(0, 3))
    validation: float = setting(0.1, "The share that is held back: the end of each recording.", limits=(0, 0.5))
    frames: int = setting(
        0, "Use only this many frames from the start of each recording; 0 uses all.", limits=(0, 10**9)
    )
    seed: int = setting(0, "The same seed gives the same network on the same computer.", limits=(0, 2**31))
    teacher: str = setting(
        "", "The model that labels recordings (default: rtmo-s), or to compare with on labelled data."
    )
