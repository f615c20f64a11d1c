"""The thesis's tables (Kanamarlapudi, 2020): which recipes make each, and the figures that it reports."""

from typing import NamedTuple

from pcn_ros.nn import ENCODERS


class ThesisRow(NamedTuple):
    """A recipe, and the figures that the thesis reports for it, if any."""

    recipe: str
    chamfer: float | None = None
    coarse_emd: float | None = None


class ThesisTable(NamedTuple):
    title: str
    baseline: ThesisRow | None
    rows: tuple[ThesisRow, ...]
    all_seeds: bool = False  # whether every row runs with several seeds, as the baseline always does

    @property
    def with_baseline(self) -> tuple[ThesisRow, ...]:
        return (self.baseline, *self.rows) if self.baseline else self.rows


PCN_BASELINE = ThesisRow("pcn", 0.00986, 0.05631)
# Two of the thesis's tables have the number 10. Here they are 10a and 10b.
TABLES = {
    "1": ThesisTable("Multistage decoder, no voxels", PCN_BASELINE, (ThesisRow("ms_pcn_no_voxels", 0.0150, 0.07455),)),
    "2": ThesisTable(
        "Multistage decoder with voxels",
        PCN_BASELINE,
        (ThesisRow("ms_pcn", 0.01302, 0.06262), ThesisRow("ms_pcn_staged")),
    ),
    "3": ThesisTable(
        "EdgeConv, voxels, two interpolating steps", PCN_BASELINE, (ThesisRow("edgeconv_pcn", 0.1415, 1.821),)
    ),
    "4": ThesisTable(
        "EdgeConv, voxels, one interpolating step", PCN_BASELINE, (ThesisRow("edgeconv_one_step", 0.1560, 2.208),)
    ),
    "5": ThesisTable("EdgeConv, coarse output alone", PCN_BASELINE, (ThesisRow("edgeconv_coarse", 0.1628),)),
    "6": ThesisTable(
        "PCN's encoder, voxels, one interpolating step",
        PCN_BASELINE,
        (ThesisRow("interpolating_voxels", 0.1552, 3.289),),
    ),
    "7": ThesisTable(
        "PCN's encoder, one interpolating step", PCN_BASELINE, (ThesisRow("interpolating_one_step", 0.1532, 0.1932),)
    ),
    "8": ThesisTable(
        "PCN's encoder, two interpolating steps", PCN_BASELINE, (ThesisRow("interpolating_two_steps", 0.1468, 0.2359),)
    ),
    "9": ThesisTable("Capsule decoder", PCN_BASELINE, (ThesisRow("capsule_pcn", 0.02061),)),
    "10a": ThesisTable(
        "Capsules, coarse output alone", PCN_BASELINE, (ThesisRow("capsule_coarse", coarse_emd=0.06537),)
    ),
    "10b": ThesisTable("Multiview encoder", PCN_BASELINE, (ThesisRow("multiview_pcn", 0.0176),)),
    "11": ThesisTable(
        "Pretraining with 40% less data, coarse output alone",
        ThesisRow("pcn_coarse", coarse_emd=0.05420),
        (
            ThesisRow("pretrained_classes", coarse_emd=0.05483),
            ThesisRow("pretrained_occlusion"),
            ThesisRow("less_data"),
        ),
        all_seeds=True,
    ),
    "own": ThesisTable("Our own design", PCN_BASELINE, (ThesisRow("anchor_pcn"),), all_seeds=True),
    "encoders": ThesisTable("PCN's decoder behind each encoder", PCN_BASELINE, tuple(map(ThesisRow, ENCODERS))),
    "future": ThesisTable("Section 6.2", PCN_BASELINE, (ThesisRow("conv3d_pcn"), ThesisRow("capsule_end_to_end"))),
    "autoencoders": ThesisTable(
        "Given the complete cloud", None, (ThesisRow("foldingnet"), ThesisRow("capsule_autoencoder"))
    ),
}
