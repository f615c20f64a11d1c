"""The LiDAR path: segment a scan, estimate and track its objects, and complete them. Start at `pipeline.py`."""
