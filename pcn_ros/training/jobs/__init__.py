"""One training job for each kind of model."""
