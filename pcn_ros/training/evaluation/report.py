"""The result of an evaluation, as tables, JSON and a picture sheet."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.io.files import atomic_write
from pcn_ros.viewer.sheet import draw_sheet

FORMAT = 1
OVERALL = "all scans"  # the category under which the means over all categories are stored
CHAMFER_DEFINITION = "Chamfer distance (mean of the two directed mean distances, unsquared)"
MIN_COLUMN_WIDTH = 3  # some Markdown renderers need three dashes under a heading

Scores = dict[str, float]  # by measure
Advance = Callable[[int, int], None]  # called with the number of items done and the total


@dataclass
class EvaluationReport:
    subject: str  # a sentence that says what was scored
    measures: dict[str, str]  # each one's definition
    scores: dict[str, dict[str, Scores]] = field(default_factory=dict)  # by model, then by category
    pictures: dict[str, dict[str, Array]] = field(default_factory=dict)  # (N, 3) clouds, by sheet row, then by column

    def as_json(self) -> str:
        content = {"format": FORMAT, "subject": self.subject, "measures": self.measures, "scores": self.scores}
        return json.dumps(content, indent=1)

    def as_tables(self) -> str:
        """Markdown: a table for each measure with a column for each category, or one table if there are none."""
        categories = {category for by_category in self.scores.values() for category in by_category}
        scored = {measure for by_category in self.scores.values() for measure in by_category[OVERALL]}
        measures = [measure for measure in self.measures if measure in scored]

        paragraphs = [self.subject]
        if categories == {OVERALL}:
            paragraphs.append(self._overall_table(measures))
            paragraphs.append("\n".join(f"- {measure}: {self.measures[measure]}." for measure in measures))
        else:
            columns = [*sorted(categories - {OVERALL}), OVERALL]
            for measure in measures:
                paragraphs.append(f"{self.measures[measure]}:")
                paragraphs.append(self._category_table(measure, columns))
        return "\n\n".join(paragraphs)

    def _overall_table(self, measures: list[str]) -> str:
        rows = []
        for model, by_category in self.scores.items():
            values = [by_category[OVERALL].get(measure) for measure in measures]
            rows.append([model, *values])
        return markdown_table(["model", *measures], rows)

    def _category_table(self, measure: str, categories: list[str]) -> str:
        rows = []
        for model, by_category in self.scores.items():
            values = [by_category.get(category, {}).get(measure) for category in categories]
            rows.append([model, *values])
        return markdown_table(["model", *categories], rows)

    def save(self, folder: Path) -> None:
        with atomic_write(folder) as scratch:
            scratch.mkdir()
            (scratch / "report.json").write_text(self.as_json() + "\n", "utf-8")
            (scratch / "tables.md").write_text(self.as_tables() + "\n", "utf-8")
            if self.pictures:
                self._save_sheet(scratch / "sheet.png")

    def _save_sheet(self, path: Path) -> None:
        first_row = next(iter(self.pictures.values()))
        column_titles = list(first_row)
        rows = [(title, list(clouds.values())) for title, clouds in self.pictures.items()]
        draw_sheet(column_titles, rows).save(path)


def mean_scores(scans: list[Scores]) -> Scores:
    """Each measure's mean, over the scans that have it."""
    measures = dict.fromkeys(measure for scores in scans for measure in scores)
    return {measure: float(np.mean([scores[measure] for scores in scans if measure in scores])) for measure in measures}


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table with padded columns. None gives an empty cell."""
    cells = [[_format_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(MIN_COLUMN_WIDTH, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = []
    for row in cells:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append(f"| {' | '.join(padded)} |")
    return "\n".join(lines)


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:#.4g}"
    one_line = " ".join(str(value).split())
    # Names come from the user's files, so escape what Markdown would read as a column, a tag or a link.
    return re.sub(r"([|<\[\\])", r"\\\1", one_line)
