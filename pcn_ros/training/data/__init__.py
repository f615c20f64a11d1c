"""Data sets: making them, reading them and drawing batches from them."""
