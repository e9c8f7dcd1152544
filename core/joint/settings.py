"""The joint model's dimensions and keywords. Imports nothing heavy, for a client's sake."""

from dataclasses import dataclass

from mtfarm.core.io.checks import check_choice
from mtfarm.core.neural.settings import RunSettings

#: The paper's: three target words, and five source words on each side of the affiliated one.
HISTORY, REACH = 3, 5
WINDOW = 2 * REACH + 1

#: Only the first can serve in a decoder.
ARCHITECTURES = ("forward", "backward", "lexical")


@dataclass(frozen=True)
class JointSettings(RunSettings):
    """The keywords of `train_joint_lm`."""

    arch: str = "forward"

    def __post_init__(self) -> None:
        check_choice("arch", self.arch, ARCHITECTURES)
        super().__post_init__()
