"""Turn failures to read or write into errors that name the file, and write whole results or nothing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from pcn_ros.errors import InputError, OutputError, PcnError, first_line
from pcn_ros.limits import TEXT_BYTES


@contextmanager
def reading(path: Path, kind: str, error_type: type[PcnError] = InputError) -> Iterator[None]:
    """Whatever a parser raises on a damaged file becomes one line that names the file."""
    try:
        yield
    except PcnError as error:
        raise error_type(f"{path}: {error}") from None
    except FileNotFoundError:
        raise error_type(f"{path}: no such file") from None
    except Exception as error:
        raise error_type(f"{path}: not a readable {kind} ({first_line(error)})") from error


def read_mapping(path: Path, error_type: type[PcnError] = InputError) -> dict[str, Any]:
    with reading(path, "YAML file", error_type):
        TEXT_BYTES.check(path.stat().st_size)
        try:
            content = yaml.safe_load(path.read_bytes())
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"line {line}: {error.problem}") from None
        if not isinstance(content, dict):
            raise InputError("expected lines of `name: value`")
        return {str(key): value for key, value in content.items()}


def read_data_index(path: Path, version: int) -> dict[str, Any]:
    """A data set's index, which must be of this format. A data set from elsewhere has none."""
    index = read_mapping(path) if path.is_file() else {"format": version}
    if (found := index.get("format")) != version:
        raise InputError(f"{path.parent}: data set format {found}, but this pcn_ros reads format {version}")
    return index


def write_mapping(path: Path, content: dict[str, Any]) -> None:
    with writing(path, overwrite=True) as scratch:
        scratch.write_bytes(yaml.safe_dump(content, sort_keys=False, allow_unicode=True, encoding="utf-8"))


def require_free(path: Path, overwrite: bool = False) -> None:
    """A file may be replaced on request. A folder may be only when it is empty, and never the working one as `.`."""
    if (any(path.iterdir()) or not path.name) if path.is_dir() else (path.exists() and not overwrite):
        raise OutputError(f"{path} exists: remove it, or choose another name")


def require_force(path: Path, force: bool) -> None:
    """For the output file of a command that has `--force`."""
    if path.exists() and not force:
        raise OutputError(f"{path} exists: add --force to replace it")


@contextmanager
def writing(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path for a file or folder. It takes the place of `path` only if all goes well."""
    try:
        require_free(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
        try:
            yield scratch / path.name
            (scratch / path.name).replace(path)
        finally:
            shutil.rmtree(scratch)
    except OSError as error:
        raise OutputError(f"{path}: cannot write ({error.strerror or error})") from error
