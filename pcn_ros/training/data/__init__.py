"""Data sets: generating them, reading them and drawing batches from them."""
