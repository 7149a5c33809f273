"""The real data sets, shared by all tests. Copy a frame before changing it."""

import numpy as np
import pytest
from references import read_json

from robusthd import datasets


@pytest.fixture(scope="session")
def nci():
    return datasets.load_nci60()


@pytest.fixture(scope="session")
def nci100(nci):
    """The tutorial's frame: the 100 probes that R screens, and the protein KRT18 as ``y``."""
    probes = list(read_json("sparse_lts", "nci60.json")["screening"])
    return nci.gene[probes].assign(y=nci.protein["KRT18"])


@pytest.fixture(scope="session")
def cars():
    """Top Gear's 242 complete rows, without the three name columns and with log Price."""
    complete = datasets.load_topgear().dropna().drop(columns=["Maker", "Model", "Type"])
    return complete.assign(Price=np.log(complete["Price"]))
