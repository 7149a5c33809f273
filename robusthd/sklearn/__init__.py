"""The estimators, and two preprocessing steps, for scikit-learn's pipelines and searches."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "robusthd.sklearn needs scikit-learn, which comes with the optional extra 'sklearn'. "
        "Run: pip install 'robusthd[sklearn]'",
        name="sklearn",
    )

from robusthd.sklearn._models import PENSE, RLARS, EnetLTS, EnetLTSClassifier, SparseLTS
from robusthd.sklearn._transformers import RobustScreen, Winsorizer

__all__ = [
    "PENSE",
    "RLARS",
    "EnetLTS",
    "EnetLTSClassifier",
    "RobustScreen",
    "SparseLTS",
    "Winsorizer",
]
