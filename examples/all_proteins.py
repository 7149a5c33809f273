"""Which proteins of the NCI-60 panel are predicted by their own gene? All 162, on a Dask cluster.

Needs the ``dask`` extra. For a cluster of your own, replace the two lines that start this one with
``Client(address)``. The table of all fits is saved in ``output/``. For a quick look,
``python all_proteins.py 10`` fits the first ten.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
from distributed import Client, LocalCluster

import robusthd as rhd

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # Its status pages, on a free port.
}


def fit_protein(nci, executor, protein):
    y = nci.protein[protein]
    # Each task carries its data, so the workers get 100 genes and not all 22,283.
    top = rhd.cor_huber(nci.gene, y, n_jobs=1).abs().nlargest(100).index
    fit = rhd.sparse_lts(nci.gene[top], y, executor=executor, progress=False)
    symbol = nci.protein_info.loc[protein, "Symbol"]
    return {
        "symbol": symbol,
        "lambda": fit.lambda_,
        "genes": fit.df_model,
        "own gene": symbol in set(nci.gene_info.loc[fit.selected, "Symbol"]),
        "best correlated": nci.gene_info.loc[top[0], "Symbol"],
    }


def main(count=None):
    nci = rhd.datasets.load_nci60()
    proteins = nci.protein.columns[:count]
    with (
        LocalCluster(n_workers=2, **LOOPBACK) as cluster,
        Client(cluster) as client,
        # A call waits for its folds. Several calls at once keep the workers busy.
        ThreadPoolExecutor(4) as callers,
    ):
        rows = callers.map(partial(fit_protein, nci, client), proteins)
        table = pd.DataFrame(rows, index=proteins)

    print(table[table["own gene"]].drop(columns="own gene").head(15).round(4))
    print(f"\n{table['own gene'].sum()} of {len(table)} models select the protein's own gene.")
    Path("output").mkdir(exist_ok=True)
    table.to_csv("output/all_proteins.csv")


if __name__ == "__main__":  # The workers import this file.
    main(*map(int, sys.argv[1:]))
