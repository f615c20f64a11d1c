"""Which encoder and decoder make a completion network, and how large. The defaults are PCN at its published size."""

import math
from typing import Literal

from pydantic import Field, model_validator

from pcn_ros.nn.encoders import EncoderChoice

Output = Literal["coarse", "middle", "fine"]
_FOLDED = [["coarse"], ["coarse", "fine"], ["coarse", "middle", "fine"]]
OUTPUTS = {
    "folding": _FOLDED,
    "interpolating": _FOLDED,
    "capsules": [["coarse"], ["fine"], ["coarse", "fine"]],
    "plane": [["fine"]],
    "anchors": [["coarse", "fine"]],
}


class NetworkConfig(EncoderChoice):
    voxels: Literal["none", "plain", "inception", "stacked", "conv3d"] = "none"
    decoder: Literal["folding", "interpolating", "capsules", "plane", "anchors"] = "folding"
    outputs: list[Output] = Field(default=["coarse", "fine"])
    autoencoder: bool = Field(default=False, description="Its input is the complete cloud.")
    coarse_points: int = Field(default=1024, ge=16, le=4096)
    points: int = Field(default=16384, ge=64, le=65536, description="In the fine output.")
    fold_width: int = Field(default=512, ge=16, le=2048, multiple_of=16)
    latent_capsules: int = Field(default=64, ge=2, le=128)
    capsule_size: int = Field(default=64, ge=4, le=128, description="Of a latent capsule.")

    @model_validator(mode="after")
    def _consistent(self) -> "NetworkConfig":
        if self.attributes:
            raise ValueError("a completion network takes no attributes")
        if self.outputs not in OUTPUTS[self.decoder]:
            choices = " or ".join(f"[{', '.join(each)}]" for each in OUTPUTS[self.decoder])
            raise ValueError(f"the outputs of the decoder '{self.decoder}' can be {choices}")
        if len(self.outputs) > 1 and self.points < 4 * self.coarse_points:
            raise ValueError(f"points must be at least four times coarse_points ({self.coarse_points})")
        return self

    @property
    def counts(self) -> list[int]:
        """The number of points in each output."""
        middle = self.coarse_points * math.isqrt(self.points // self.coarse_points)
        return [{"coarse": self.coarse_points, "middle": middle, "fine": self.points}[name] for name in self.outputs]
