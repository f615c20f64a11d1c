"""Browser views of plain arrays."""
