"""The trimmed elastic net: linear, logistic and multinomial."""

from robusthd.estimators.enet_lts.front import enet_lts, lambda00

__all__ = ["enet_lts", "lambda00"]
