"""The example data of R's robustHD. Sources and terms are in ``robusthd/data/README.md``."""

from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

__all__ = ["NCI60", "load_nci60", "load_topgear"]


class NCI60(NamedTuple):
    """The NCI-60 cancer cell panel, as :func:`load_nci60` returns it.

    Attributes
    ----------
    protein : DataFrame of shape (59, 162)
        Log2 protein expression; rows are cell lines, columns are probes.
    gene : DataFrame of shape (59, 22283)
        GCRMA-normalised gene expression; rows are cell lines, columns are probes.
    protein_info, gene_info : DataFrame
        ``Experiment``, ``Probe``, the HUGO ``Symbol`` and the Entrez ``ID``, indexed by probe.
    cell_line_info : DataFrame of shape (59, 15)
        Tissue, histology, patient and source, indexed by cell line.
    """

    protein: pd.DataFrame
    gene: pd.DataFrame
    protein_info: pd.DataFrame
    gene_info: pd.DataFrame
    cell_line_info: pd.DataFrame

    def __repr__(self) -> str:
        shapes = (f"{name}: {len(t)} x {t.shape[1]}" for name, t in self._asdict().items())
        return f"NCI60({', '.join(shapes)})"


def _read_table(name: str, **options: Any) -> pd.DataFrame:
    with (resources.files("robusthd.data") / f"{name}.csv.gz").open("rb") as file:
        return pd.read_csv(
            file, compression="gzip", keep_default_na=False, na_values=["NA"], **options
        )


def _read_info(name: str, key: str) -> pd.DataFrame:
    table = _read_table(f"nci60_{name}_info", dtype={"ID": "Int64"})
    return table.set_index(key, drop=False).rename_axis(None)


def load_nci60() -> NCI60:
    """Protein and gene expression of 59 cancer cell lines; R's ``data("nci60")``.

    Columns are labelled by probe, which is unique. Symbols repeat, and are in the
    ``Symbol`` column of ``protein_info`` and ``gene_info``. Rows are in R's order. R's
    ``cellLineInfo`` is in another; here it is matched to them, so many rows have other names than
    a join by position gives in R.

    Returns
    -------
    NCI60
        The frames ``protein``, ``gene``, ``protein_info``, ``gene_info`` and ``cell_line_info``.

    References
    ----------
    Reinhold et al. (2012). CellMiner: a web-based suite of genomic and pharmacologic tools to
    explore transcript and drug patterns in the NCI-60 cell line set. Cancer Research 72, 3499-3511.

    Examples
    --------
    >>> from robusthd.datasets import load_nci60
    >>> nci = load_nci60()
    >>> nci.gene.shape
    (59, 22283)
    >>> nci.gene_info.loc["209008_x_at", "Symbol"]
    'KRT8'
    """
    cell_lines = _read_info("cell_line", "Name")
    tables = {"cell_line_info": cell_lines}
    with (resources.files("robusthd.data") / "nci60.npz").open("rb") as file, np.load(file) as npz:
        for name in ("protein", "gene"):
            info = tables[f"{name}_info"] = _read_info(name, "Probe")
            # The published values have two decimals, so this division gives R's doubles exactly.
            values = (npz[name] / 100).T
            tables[name] = pd.DataFrame(values, cell_lines.index, info.index, copy=False)
    return NCI60(**tables)


def load_topgear() -> pd.DataFrame:
    """297 cars from the website of the BBC show Top Gear; R's ``data("TopGear")``.

    Returns
    -------
    DataFrame of shape (297, 32)
        R's factors are categorical columns with R's order of levels; the rest are floats.
        Some values are missing.

    Examples
    --------
    >>> from robusthd.datasets import load_topgear
    >>> cars = load_topgear()
    >>> list(cars["DriveWheel"].cat.categories)
    ['4WD', 'Front', 'Rear']
    """
    levels = _read_table("topgear_levels", dtype=str).groupby("column")["level"]
    factors = {name: pd.CategoricalDtype(list(values)) for name, values in levels}
    cars = _read_table("topgear", dtype=factors)
    return cars.astype({name: float for name in cars if name not in factors})
