"""Operators that the networks share: graphs, convolutions, sampling and distances between clouds."""
