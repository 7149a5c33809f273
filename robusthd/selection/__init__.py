"""Choosing a point of a path: losses, splits, the cross-validation loop and the rules."""
