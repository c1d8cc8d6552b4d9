"""Face-ControlNet (DisControlFace, sections 4.2 and 7.1): Diff-AE's U-Net again, reading the snapshots."""

from torch import Tensor, nn

from .blocks import zeroed
from .diffae import Control, DiffAE, DiffAEConfig, UNet


class FaceControlNet(UNet):
    def __init__(self, config: DiffAEConfig) -> None:
        super().__init__(config, 6)
        # The paper adds the features as they are. Through these, training starts from the backbone's answer.
        self.gates = nn.ModuleList(zeroed(nn.Conv2d(width, width, 1)) for width in self.tap_widths)

    @classmethod
    def mirroring(cls, backbone: DiffAE) -> "FaceControlNet":
        """An untrained one that starts with the backbone's weights, but for its first layer."""
        network = cls(backbone.config)
        shared = {key: value for key, value in backbone.state_dict().items() if "input_blocks.0." not in key}
        network.load_state_dict({key: shared.get(key, own) for key, own in network.state_dict().items()})
        return network

    def forward(self, snapshots: Tensor, first: Tensor, t: Tensor, z: Tensor) -> list[Tensor]:
        """`snapshots` is `[B, 6, S, S]` in -1..1: normals, then shading."""
        taps = self.taps(first + self.input_blocks[0](snapshots), t, z)
        return [gate(tap) for gate, tap in zip(self.gates, taps, strict=True)]

    def reading(self, snapshots: Tensor, weight: float = 1.0) -> Control:
        return lambda first, t, z: [weight * feature for feature in self(snapshots, first, t, z)]
