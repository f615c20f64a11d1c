"""Procedural road users, streets and a LiDAR to scan them."""
