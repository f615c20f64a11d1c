"""Multi-object tracking. Start at `tracker.py`."""
