"""File handling that all formats share: errors that name the file, atomic writes, and YAML mappings."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from pcn_ros.errors import InputError, OutputError, PcnError, first_line
from pcn_ros.limits import TEXT_BYTES

# The extensions with a digit that pcn_ros knows. Any other suffix with one, as in `run.2`, is part of a name.
EXTENSIONS_WITH_DIGITS = (".3mf", ".db3")


@contextmanager
def reading(path: Path, description: str, error_type: type[PcnError] = InputError) -> Iterator[None]:
    """Turn whatever a parser raises into a one-line error that names the file.

    `description` says what the file should be, such as "STL file".
    """
    try:
        yield
    except PcnError as error:
        raise error_type(f"{path}: {error}") from None
    except FileNotFoundError:
        raise error_type(f"{path}: no such file") from None
    except Exception as error:
        raise error_type(f"{path}: not a readable {description} ({first_line(error)})") from error


@contextmanager
def atomic_write(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path for a file or a folder, and move it to `path` only if no exception is raised."""
    try:
        require_free(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_folder = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
        temporary_path = temporary_folder / path.name
        try:
            yield temporary_path
            temporary_path.replace(path)
        finally:
            shutil.rmtree(temporary_folder)
    except OSError as error:
        raise OutputError(f"{path}: cannot write ({error.strerror or error})") from error


def names_folder(output: Path) -> bool:
    """Whether an output name means a folder: it does if it already is one, or if it has no file extension."""
    has_extension = output.suffix[1:].isalpha() or output.suffix.lower() in EXTENSIONS_WITH_DIGITS
    # Path.is_dir would raise for a name that is too long.
    return not has_extension or os.path.isdir(output)  # noqa: PTH112


def require_free(path: Path, overwrite: bool = False) -> None:
    """Refuse to replace a file unless `overwrite` is set, a folder that is not empty, or `.`."""
    if path.is_dir():
        is_empty = not any(path.iterdir())
        is_free = is_empty and path.name != ""
    else:
        is_free = not path.exists() or overwrite
    if not is_free:
        raise OutputError(f"{path} exists: remove it, or choose another name")


def require_force(path: Path, force: bool) -> None:
    """Refuse to replace the output file of a command, unless `--force` was given."""
    if path.exists() and not force:
        raise OutputError(f"{path} exists: add --force to replace it")


def read_yaml(path: Path, error_type: type[PcnError] = InputError) -> dict[str, Any]:
    """Read a YAML file whose top level is a mapping."""
    with reading(path, "YAML file", error_type):
        TEXT_BYTES.check(path.stat().st_size)
        try:
            content = yaml.safe_load(path.read_bytes())
        except yaml.MarkedYAMLError as error:
            line_number = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"line {line_number}: {error.problem}") from None
        if not isinstance(content, dict):
            raise InputError("expected lines of `name: value`")
        return {str(key): value for key, value in content.items()}


def write_yaml(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path, overwrite=True) as temporary_path:
        temporary_path.write_bytes(yaml.safe_dump(content, sort_keys=False, allow_unicode=True, encoding="utf-8"))


def read_data_index(path: Path, version: int) -> dict[str, Any]:
    """Read a data set's index file and check its format version. It may be missing, as in third-party data sets."""
    index = read_yaml(path) if path.is_file() else {"format": version}
    stored_version = index.get("format")
    if stored_version != version:
        raise InputError(f"{path.parent}: data set format {stored_version}, but this pcn_ros reads format {version}")
    return index
