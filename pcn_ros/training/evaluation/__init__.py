"""Evaluating models: on pairs of aligned shapes, on KITTI's cars, and on classification and labelling data."""
