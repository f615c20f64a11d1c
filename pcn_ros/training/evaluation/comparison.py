"""Rebuild the thesis's tables: train and judge each network that they need, unless that is done already."""

import json
from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path

import numpy as np
import torch

from pcn_ros.errors import InputError, OutputError, SettingsError
from pcn_ros.io.files import read_mapping, reading, writing
from pcn_ros.io.pairs import fingerprint, read_split
from pcn_ros.io.shipped import CONFIG, RUN
from pcn_ros.nn.runtime.device import choose_device
from pcn_ros.settings import ComparisonSettings, EvaluationSettings
from pcn_ros.training.evaluation.evaluate import evaluate
from pcn_ros.training.evaluation.report import ALL, CHAMFER, markdown_table
from pcn_ros.training.evaluation.thesis import TABLES, Row, Table
from pcn_ros.training.recipe import AnyRecipe, is_same_recipe, load_recipe
from pcn_ros.training.run import train
from pcn_ros.training.workers import workers

Scores = dict[str, float]
HEADER = ["table", "recipe", "CD, thesis", "CD, ours", "of baseline", "EMD, thesis", "EMD, ours", "of baseline", "F"]
LEGEND = f"""CD is the {CHAMFER} of the last output. EMD is that of the coarse output. F is the F-score at 0.01.
A figure with a spread is the mean and standard deviation over seeds. Where a network gives the coarse output alone
(*), its CD is compared with that of the baseline's coarse output."""


def compare(settings: ComparisonSettings, data: Path, folder: Path, advance: Callable[[int, int], None]) -> str:
    """Write `tables.md` in the folder, beside one run for each recipe and seed, and return its text."""
    if unknown := [name for name in settings.table if name not in TABLES]:
        raise SettingsError(f"table '{unknown[0]}' is unknown: use {', '.join(TABLES)}")
    choose_device(settings.device)
    tables = {name: table for name, table in TABLES.items() if name in settings.table or not settings.table}
    learnt = fingerprint(read_split(data, "train"))
    if not read_split(data, "test", optional=True):
        raise InputError(f"{data}: it needs the folders train and test")
    runs: dict[Path, AnyRecipe] = {}
    for table in tables.values():
        for row in table.with_baseline:
            recipe = load_recipe(row.recipe, *([] if settings.size == "full" else [settings.size]))
            for seed, run in enumerate(_folders(folder, table, row, settings.seeds)):
                runs[run] = recipe.model_copy(update={"seed": seed})
                began = read_mapping(run / RUN) if (run / RUN).exists() else None
                if began and not (is_same_recipe(began["recipe"], runs[run]) and began["data"].get("sha256") == learnt):
                    raise OutputError(f"{run} was made with another size or data set: choose another output folder")

    scores, threads = {}, max(torch.get_num_threads() // settings.workers, 1)
    advance(0, len(runs))
    with workers(settings.workers) as pool:
        jobs = {pool.submit(_run, recipe, data, run, settings.device, threads): run for run, recipe in runs.items()}
        for job in as_completed(jobs):
            scores[jobs[job]] = job.result()
            advance(len(scores), len(runs))

    lines: list[list[object]] = []
    for name, table in tables.items():
        found = {
            row: [scores[run] for run in _folders(folder, table, row, settings.seeds)] for row in table.with_baseline
        }
        baseline = found[table.baseline] if table.baseline else []
        if table.baseline and not any(line[1] == table.baseline.recipe for line in lines):
            lines.append(_line("baseline", table.baseline, baseline, []))
        lines += [_line(name, row, found[row], baseline) for row in table.rows]
    text = f"{markdown_table(HEADER, lines)}\n\n{LEGEND}\n"
    with writing(folder / "tables.md", overwrite=True) as scratch:
        scratch.write_text(text, "utf-8")
    return text


def _folders(folder: Path, table: Table, row: Row, seeds: int) -> list[Path]:
    return [folder / f"{row.recipe}-{seed}" for seed in range(seeds if table.repeated or row == table.baseline else 1)]


def _run(recipe: AnyRecipe, data: Path, run: Path, device: str, threads: int) -> Scores:
    torch.set_num_threads(threads)
    if not (run / CONFIG).exists():
        train(recipe, data, run, device, True, lambda *_: None)
    if not (run / "test").exists():
        evaluate([str(run)], data, EvaluationSettings(device=device), lambda *_: None).save(run / "test")
    with reading(run / "test/report.json", "report"):
        (by_category,) = json.loads((run / "test/report.json").read_bytes())["scores"].values()
        return dict(by_category[ALL])


def _line(table: str, row: Row, ours: list[Scores], baseline: list[Scores]) -> list[object]:
    coarse_alone = ours[0]["chamfer"] == ours[0].get("coarse_chamfer")
    line: list[object] = [table, row.recipe + " (*)" * coarse_alone]
    for measure, thesis in (
        ("coarse_chamfer" if coarse_alone else "chamfer", row.chamfer),
        ("coarse_emd", row.coarse_emd),
    ):
        values, usual = ([each[measure] for each in runs if measure in each] for runs in (ours, baseline))
        spread = f" ± {np.std(values, ddof=1):.4f}" if len(values) > 1 else ""
        ratio = f"{np.mean(values) / np.mean(usual):.2f}" if values and usual else None
        line += [thesis and f"{thesis:.4f}", f"{np.mean(values):.4f}{spread}" if values else None, ratio]
    return [*line, f"{np.mean([each['f_score'] for each in ours]):.3f}"]
