"""The errors that bad input raises. Each message names the cause and, where there is one, the remedy."""


class PcnError(Exception):
    """Base of every error that pcn_ros raises on purpose."""


class InputError(PcnError, ValueError):
    """A cloud, message, file or folder cannot be used."""


class SettingsError(PcnError, ValueError):
    """A setting is unknown, out of range or impossible on this machine."""


class ModelError(PcnError):
    """A model is missing, damaged or made for another job."""


class OutputError(PcnError):
    """A result cannot be written."""


class MissingDependencyError(PcnError):
    """An optional dependency is not installed."""


def first_line(error: BaseException) -> str:
    """The first line of an error's message, or its type if it has none, to quote in a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
