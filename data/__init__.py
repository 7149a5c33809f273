"""The files behind ``robusthd.datasets``; installed as ``robusthd.data``."""
