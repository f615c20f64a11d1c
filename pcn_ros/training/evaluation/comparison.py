"""Rebuild the thesis's tables: train and evaluate each network that they need, reusing finished runs."""

import json
from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from pcn_ros.errors import InputError, OutputError, SettingsError
from pcn_ros.io.files import atomic_write, read_yaml, reading
from pcn_ros.io.pairs import fingerprint, read_split
from pcn_ros.io.shipped import CONFIG_FILE, RUN_FILE
from pcn_ros.nn.runtime.device import choose_device
from pcn_ros.settings import ComparisonSettings, EvaluationSettings
from pcn_ros.training.evaluation.evaluate import evaluate
from pcn_ros.training.evaluation.report import CHAMFER_DEFINITION, OVERALL, Advance, Scores, markdown_table
from pcn_ros.training.evaluation.thesis import TABLES, ThesisRow, ThesisTable
from pcn_ros.training.recipe import AnyRecipe, is_same_recipe, load_recipe
from pcn_ros.training.run import train
from pcn_ros.training.workers import worker_pool

HEADER = ["table", "recipe", "CD, thesis", "CD, ours", "of baseline", "EMD, thesis", "EMD, ours", "of baseline", "F"]
LEGEND = (
    f"CD is the {CHAMFER_DEFINITION} of the last output.\n"
    "EMD is the earth mover's distance of the coarse output. F is the F-score at 0.01.\n"
    "A figure with ± is the mean and standard deviation over seeds.\n"
    "(*) This network has only a coarse output, so its CD is compared with the CD of the baseline's coarse output."
)


class RunKey(NamedTuple):
    recipe: str
    seed: int

    @property
    def folder_name(self) -> str:
        return f"{self.recipe}-{self.seed}"


def compare(settings: ComparisonSettings, data: Path, folder: Path, advance: Callable[[int, int], None]) -> str:
    """Write `tables.md` in the folder, beside one run for each recipe and seed, and return its text.

    `advance` is called with the number of finished runs and the total.
    """
    tables = _select_tables(settings.table)
    choose_device(settings.device)  # a bad device should fail here, and not in a worker
    data_fingerprint = fingerprint(read_split(data, "train"))
    if not read_split(data, "test", optional=True):
        raise InputError(f"{data}: it needs the folders train and test")

    recipes = _load_recipes(tables, settings)
    for run, recipe in recipes.items():
        _check_reusable(folder / run.folder_name, recipe, data_fingerprint)
    scores = _run_all(recipes, data, folder, settings, advance)

    text = _format_tables(tables, scores, settings.seeds)
    with atomic_write(folder / "tables.md", overwrite=True) as scratch:
        scratch.write_text(text, "utf-8")
    return text


def _select_tables(names: list[str]) -> dict[str, ThesisTable]:
    """The named tables in the thesis's order, or all of them if none is named."""
    for name in names:
        if name not in TABLES:
            raise SettingsError(f"table '{name}' is unknown: use {', '.join(TABLES)}")
    return {name: table for name, table in TABLES.items() if name in names or not names}


def _runs_of_row(table: ThesisTable, row: ThesisRow, seed_count: int) -> list[RunKey]:
    uses_all_seeds = table.all_seeds or row == table.baseline
    return [RunKey(row.recipe, seed) for seed in range(seed_count if uses_all_seeds else 1)]


def _load_recipes(tables: dict[str, ThesisTable], settings: ComparisonSettings) -> dict[RunKey, AnyRecipe]:
    size_recipes = [] if settings.size == "full" else [settings.size]
    recipes: dict[RunKey, AnyRecipe] = {}
    for table in tables.values():
        for row in table.with_baseline:
            recipe = load_recipe(row.recipe, *size_recipes)
            for run in _runs_of_row(table, row, settings.seeds):
                recipes[run] = recipe.model_copy(update={"seed": run.seed})
    return recipes


def _check_reusable(run_folder: Path, recipe: AnyRecipe, data_fingerprint: str) -> None:
    """Refuse a folder that holds a run of another recipe or on other data."""
    record = read_yaml(run_folder / RUN_FILE) if (run_folder / RUN_FILE).exists() else None
    if not record:
        return
    if not is_same_recipe(record["recipe"], recipe) or record["data"].get("sha256") != data_fingerprint:
        raise OutputError(f"{run_folder} was made with another size or data set: choose another output folder")


def _run_all(
    recipes: dict[RunKey, AnyRecipe], data: Path, folder: Path, settings: ComparisonSettings, advance: Advance
) -> dict[RunKey, Scores]:
    threads = max(torch.get_num_threads() // settings.workers, 1)
    scores = {}
    advance(0, len(recipes))
    with worker_pool(settings.workers) as pool:
        futures = {
            pool.submit(_train_and_evaluate, recipe, data, folder / run.folder_name, settings.device, threads): run
            for run, recipe in recipes.items()
        }
        for future in as_completed(futures):
            scores[futures[future]] = future.result()
            advance(len(scores), len(recipes))
    return scores


def _train_and_evaluate(recipe: AnyRecipe, data: Path, run_folder: Path, device: str, threads: int) -> Scores:
    """Do whichever of the two is not done yet, and return the scores over all test scans."""
    torch.set_num_threads(threads)
    if not (run_folder / CONFIG_FILE).exists():
        train(recipe, data, run_folder, device, resume=True, progress=lambda *_: None)
    report_folder = run_folder / "test"
    if not report_folder.exists():
        report = evaluate([str(run_folder)], data, EvaluationSettings(device=device), advance=lambda *_: None)
        report.save(report_folder)
    report_path = report_folder / "report.json"
    with reading(report_path, "report"):
        (by_category,) = json.loads(report_path.read_bytes())["scores"].values()
        return dict(by_category[OVERALL])


def _format_tables(tables: dict[str, ThesisTable], scores: dict[RunKey, Scores], seed_count: int) -> str:
    """One Markdown table for them all. A baseline is listed once, before the first table that uses it."""
    lines: list[list[object]] = []
    listed_baselines = set()
    for name, table in tables.items():
        scores_by_row = {
            row: [scores[run] for run in _runs_of_row(table, row, seed_count)] for row in table.with_baseline
        }
        baseline_scores = scores_by_row[table.baseline] if table.baseline else []
        if table.baseline and table.baseline not in listed_baselines:
            listed_baselines.add(table.baseline)
            lines.append(_format_row("baseline", table.baseline, baseline_scores, []))
        for row in table.rows:
            lines.append(_format_row(name, row, scores_by_row[row], baseline_scores))
    return f"{markdown_table(HEADER, lines)}\n\n{LEGEND}\n"


def _format_row(table_name: str, row: ThesisRow, runs: list[Scores], baseline_runs: list[Scores]) -> list[object]:
    """The cells of HEADER, from the scores of each seed."""
    is_coarse_only = runs[0]["chamfer"] == runs[0].get("coarse_chamfer")
    recipe_label = f"{row.recipe} (*)" if is_coarse_only else row.recipe
    chamfer_measure = "coarse_chamfer" if is_coarse_only else "chamfer"
    f_score = np.mean([scores["f_score"] for scores in runs])
    return [
        table_name,
        recipe_label,
        *_format_measure(chamfer_measure, row.chamfer, runs, baseline_runs),
        *_format_measure("coarse_emd", row.coarse_emd, runs, baseline_runs),
        f"{f_score:.3f}",
    ]


def _format_measure(
    measure: str, thesis_value: float | None, runs: list[Scores], baseline_runs: list[Scores]
) -> list[str]:
    """Three cells: the thesis's figure, ours, and ours divided by the baseline's. Unknown ones are empty."""
    values = [scores[measure] for scores in runs if measure in scores]
    baseline_values = [scores[measure] for scores in baseline_runs if measure in scores]
    thesis = "" if thesis_value is None else f"{thesis_value:.4f}"
    ours = f"{np.mean(values):.4f}" if values else ""
    if len(values) > 1:
        ours += f" ± {np.std(values, ddof=1):.4f}"
    ratio = f"{np.mean(values) / np.mean(baseline_values):.2f}" if values and baseline_values else ""
    return [thesis, ours, ratio]
