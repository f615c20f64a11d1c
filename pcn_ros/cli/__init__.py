"""The `pcn_ros` command. Each subcommand imports its slow dependencies only when it runs, so `--help` is quick."""

import signal
import sys
from types import FrameType

import typer

from pcn_ros.cli import (
    annotate,
    complete,
    convert,
    data,
    demo,
    evaluate,
    export,
    models,
    predict,
    suction,
    tables,
    train,
)
from pcn_ros.errors import PcnError
from pcn_ros.process import keep_freed_memory

app = typer.Typer(
    help="Complete partial LiDAR objects, and find suction grasps on CAD parts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    complete.complete,
    convert.convert,
    suction.suction,
    annotate.annotate,
    models.models,
    data.data,
    train.train,
    evaluate.evaluate,
    tables.tables,
    predict.predict,
    export.export,
):
    app.command()(command)


def main() -> None:
    signal.signal(signal.SIGTERM, _exit_on_signal)
    keep_freed_memory()
    try:
        app(prog_name="pcn_ros")
    except PcnError as error:
        sys.exit(f"pcn_ros: {error}")


def _exit_on_signal(signal_number: int, _frame: FrameType | None) -> None:
    """Exit through an exception, so that half-written output is removed on the way."""
    sys.exit(128 + signal_number)
