import numpy as np
import pandas as pd
import pytest

from robusthd import datasets


def test_nci60_has_rs_values(nci):
    """R's sum(gene * row(gene)), sum(gene * col(gene)) and sum(protein * col(protein))."""
    assert nci.gene.shape == (59, 22283)
    assert nci.gene.iloc[0, :3].tolist() == [9.52, 7.67, 3.36]
    assert nci.gene.sum(axis=1) @ np.arange(1, 60) == pytest.approx(178886070.66, rel=1e-13)
    assert nci.gene.sum() @ np.arange(1, 22284) == pytest.approx(61476415265.57, rel=1e-13)
    assert nci.protein.sum() @ np.arange(1, 163) == pytest.approx(493369, rel=1e-12)


def test_nci60_labels_line_up(nci):
    for values, info in [(nci.gene, nci.gene_info), (nci.protein, nci.protein_info)]:
        assert values.columns.is_unique
        assert values.columns.tolist() == info["Probe"].tolist() == info.index.tolist()
        assert values.index.tolist() == nci.cell_line_info["Name"].tolist()
    pd.testing.assert_series_equal(nci.protein["KRT18"], nci.protein.iloc[:, 91])
    assert (nci.protein - nci.protein.median()).abs().median().idxmax() == "KRT18"


@pytest.mark.parametrize(
    ("marker", "lines"),
    [
        ("HBG1", {"LE:K_562"}),
        ("MPO", {"LE:HL_60"}),
        ("CD3D", {"LE:CCRF_CEM", "LE:MOLT_4"}),
        ("ESR1", {"BR:MCF7", "BR:T47D"}),
        ("MLANA", {"ME:UACC_257", "ME:MALME_3M", "ME:SK_MEL_28"}),
    ],
)
def test_marker_genes_peak_in_the_lines_known_for_them(nci, marker, lines):
    probe = (nci.gene_info["Symbol"] == marker).idxmax()
    assert set(nci.gene[probe].nlargest(len(lines)).index) == lines


def test_topgear_keeps_rs_factors():
    cars = datasets.load_topgear()
    assert cars.shape == (297, 32)
    assert cars.isna().sum().sum() == 120
    assert cars["Acceleration"].sum() == pytest.approx(2625.2)
    assert cars["Maker"].cat.categories[2:5].tolist() == ["Audi", "Bentley", "BMW"]
    assert cars.dtypes.astype(str).value_counts().to_dict() == {"category": 19, "float64": 13}


def test_loads_are_independent():
    protein = datasets.load_nci60().protein
    protein.iloc[0, 0] = 99.0
    assert datasets.load_nci60().protein.iloc[0, 0] == -1.67


def test_shared_frames(nci100, cars):
    assert nci100.shape == (59, 101)
    assert cars.shape == (242, 29)
