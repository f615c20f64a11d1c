"""Which encoder and decoder make a completion network, and how large. The defaults are PCN at its published size."""

import math
from typing import Literal

from pydantic import Field, model_validator

from pcn_ros.nn.encoders import NamedEncoderConfig

OutputName = Literal["coarse", "middle", "fine"]
_FOLDING_OUTPUTS = [["coarse"], ["coarse", "fine"], ["coarse", "middle", "fine"]]
# The lists of outputs that each decoder can give.
ALLOWED_OUTPUTS = {
    "folding": _FOLDING_OUTPUTS,
    "interpolating": _FOLDING_OUTPUTS,
    "capsules": [["coarse"], ["fine"], ["coarse", "fine"]],
    "plane": [["fine"]],
    "anchors": [["coarse", "fine"]],
}


class NetworkConfig(NamedEncoderConfig):
    voxels: Literal["none", "plain", "inception", "stacked", "conv3d"] = Field(
        default="none", description="The variant of a second encoder, which works on voxels."
    )
    decoder: Literal["folding", "interpolating", "capsules", "plane", "anchors"] = "folding"
    outputs: list[OutputName] = Field(default=["coarse", "fine"], description="The clouds that the decoder gives.")
    autoencoder: bool = Field(default=False, description="Whether the input is the complete cloud.")
    coarse_points: int = Field(default=1024, ge=16, le=4096, description="Points in the coarse output.")
    points: int = Field(default=16384, ge=64, le=65536, description="Points in the fine output.")
    fold_width: int = Field(default=512, ge=16, le=2048, multiple_of=16, description="The width of a folding MLP.")
    latent_capsules: int = Field(default=64, ge=2, le=128, description="The number of latent capsules.")
    capsule_size: int = Field(default=64, ge=4, le=128, description="Values in one latent capsule.")

    @model_validator(mode="after")
    def _check_consistency(self) -> "NetworkConfig":
        if self.attributes:
            raise ValueError("a completion network takes no attributes")
        allowed_outputs = ALLOWED_OUTPUTS[self.decoder]
        if self.outputs not in allowed_outputs:
            choices = " or ".join(f"[{', '.join(names)}]" for names in allowed_outputs)
            raise ValueError(f"the outputs of the decoder '{self.decoder}' can be {choices}")
        if len(self.outputs) > 1 and self.points < 4 * self.coarse_points:
            raise ValueError(f"points must be at least four times coarse_points ({self.coarse_points})")
        return self

    @property
    def counts(self) -> list[int]:
        """The number of points in each output."""
        by_name = {
            "coarse": self.coarse_points,
            "middle": self.coarse_points * math.isqrt(self.points // self.coarse_points),
            "fine": self.points,
        }
        return [by_name[name] for name in self.outputs]
