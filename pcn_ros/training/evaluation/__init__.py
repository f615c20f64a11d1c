"""Judging completion models: on pairs of aligned shapes, and on KITTI's cars."""
