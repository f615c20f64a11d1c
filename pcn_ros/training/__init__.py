"""Data sets, losses and training. The nodes never import this package."""
