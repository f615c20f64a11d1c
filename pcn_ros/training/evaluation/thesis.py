"""The thesis's tables (Kanamarlapudi, 2020): which recipes make each, and the figures that it reports."""

from typing import NamedTuple

from pcn_ros.nn import ENCODERS


class Row(NamedTuple):
    recipe: str
    chamfer: float | None = None
    coarse_emd: float | None = None


class Table(NamedTuple):
    title: str
    baseline: Row | None
    rows: tuple[Row, ...]
    repeated: bool = False  # every row gets the baseline's seeds

    @property
    def with_baseline(self) -> tuple[Row, ...]:
        return (self.baseline, *self.rows) if self.baseline else self.rows


PCN = Row("pcn", 0.00986, 0.05631)
# The thesis numbers two tables 10.
TABLES = {
    "1": Table("Multistage decoder, no voxels", PCN, (Row("ms_pcn_no_voxels", 0.0150, 0.07455),)),
    "2": Table("Multistage decoder with voxels", PCN, (Row("ms_pcn", 0.01302, 0.06262), Row("ms_pcn_staged"))),
    "3": Table("EdgeConv, voxels, two interpolating steps", PCN, (Row("edgeconv_pcn", 0.1415, 1.821),)),
    "4": Table("EdgeConv, voxels, one interpolating step", PCN, (Row("edgeconv_one_step", 0.1560, 2.208),)),
    "5": Table("EdgeConv, coarse output alone", PCN, (Row("edgeconv_coarse", 0.1628),)),
    "6": Table("PCN's encoder, voxels, one interpolating step", PCN, (Row("interpolating_voxels", 0.1552, 3.289),)),
    "7": Table("PCN's encoder, one interpolating step", PCN, (Row("interpolating_one_step", 0.1532, 0.1932),)),
    "8": Table("PCN's encoder, two interpolating steps", PCN, (Row("interpolating_two_steps", 0.1468, 0.2359),)),
    "9": Table("Capsule decoder", PCN, (Row("capsule_pcn", 0.02061),)),
    "10a": Table("Capsules, coarse output alone", PCN, (Row("capsule_coarse", None, 0.06537),)),
    "10b": Table("Multiview encoder", PCN, (Row("multiview_pcn", 0.0176),)),
    "11": Table(
        "Pretraining with 40% less data, coarse output alone",
        Row("pcn_coarse", None, 0.05420),
        (Row("pretrained_classes", None, 0.05483), Row("pretrained_occlusion"), Row("less_data")),
        repeated=True,
    ),
    "own": Table("Our own design", PCN, (Row("anchor_pcn"),), repeated=True),
    "encoders": Table("PCN's decoder behind each encoder", PCN, tuple(map(Row, ENCODERS))),
    "future": Table("Section 6.2", PCN, (Row("conv3d_pcn"), Row("capsule_end_to_end"))),
    "autoencoders": Table("Given the complete cloud", None, (Row("foldingnet"), Row("capsule_autoencoder"))),
}
