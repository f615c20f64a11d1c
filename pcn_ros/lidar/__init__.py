"""Segment a scan, complete its clusters, and the pipeline that turns clouds into clouds."""
