"""From a formula or ``(X, y)`` to arrays and labels, and the same for new data.

``tables`` reads containers and ``columns`` holds the one policy on types. ``syntax`` and
``terms`` parse a formula; ``expressions`` evaluates its calls with the names in ``functions``.
``layout`` decides the columns once, ``encoder`` fills them for any rows, and ``design`` joins it
all. Only ``library`` touches formulaic.
"""

from .design import Design, build_design
from .tables import as_matrix, as_vector

__all__ = ["Design", "as_matrix", "as_vector", "build_design"]
