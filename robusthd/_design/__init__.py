"""From a formula or ``(X, y)`` to arrays and labels, and the same for new data.

Data: ``tables`` reads containers, and ``columns`` holds the one policy on types.
Formulas: ``syntax`` and ``terms`` parse one; ``translation`` reads its calls, and ``expressions``
evaluates them with ``operators``, ``functions`` and ``bases``. Only ``library`` touches formulaic.
Matrices: ``variables`` reads the training values, ``layout`` decides the columns once, ``encoder``
fills them for any rows, and ``design`` joins it all.
"""

from .design import Design, build_design
from .tables import as_matrix, as_vector

__all__ = ["Design", "as_matrix", "as_vector", "build_design"]
