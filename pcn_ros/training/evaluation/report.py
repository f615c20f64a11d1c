"""The result of an evaluation, as tables, JSON and a picture sheet."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.io.files import writing
from pcn_ros.viewer.sheet import draw_sheet

FORMAT = 1
ALL = "all scans"
CHAMFER = "Chamfer distance (mean of the two directed mean distances, unsquared)"


@dataclass
class Report:
    subject: str
    measures: dict[str, str]  # each one's definition
    # By model, category and measure.
    scores: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    # By row and column of the sheet.
    pictures: dict[str, dict[str, Array]] = field(default_factory=dict)

    def as_json(self) -> str:
        content = {"format": FORMAT, "subject": self.subject, "measures": self.measures, "scores": self.scores}
        return json.dumps(content, indent=1)

    def as_tables(self) -> str:
        """One table for each measure, by category. Where there are no categories, one table holds them all."""
        groups = sorted(
            {group for each in self.scores.values() for group in each}, key=lambda name: (name == ALL, name)
        )
        found = [name for name in self.measures if any(name in each[ALL] for each in self.scores.values())]
        if groups == [ALL]:
            rows = [[model, *(each[ALL].get(name) for name in found)] for model, each in self.scores.items()]
            notes = "\n".join(f"- {name}: {self.measures[name]}." for name in found)
            return "\n\n".join([self.subject, markdown_table(["model", *found], rows), notes])
        parts = [self.subject]
        for name in found:
            rows = [
                [model, *(each.get(group, {}).get(name) for group in groups)] for model, each in self.scores.items()
            ]
            parts += [f"{self.measures[name]}:", markdown_table(["model", *groups], rows)]
        return "\n\n".join(parts)

    def save(self, folder: Path) -> None:
        with writing(folder) as scratch:
            scratch.mkdir()
            (scratch / "report.json").write_text(self.as_json() + "\n", "utf-8")
            (scratch / "tables.md").write_text(self.as_tables() + "\n", "utf-8")
            if rows := [(name, list(clouds.values())) for name, clouds in self.pictures.items()]:
                draw_sheet(list(next(iter(self.pictures.values()))), rows).save(scratch / "sheet.png")


def mean_scores(scores: list[dict[str, float]]) -> dict[str, float]:
    """Each measure's mean, over the scans that have it."""
    names = dict.fromkeys(name for each in scores for name in each)
    return {name: float(np.mean([each[name] for each in scores if name in each])) for name in names}


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:#.4g}"
    return "" if value is None else re.sub(r"([|<\[\\])", r"\\\1", " ".join(str(value).split()))
