"""What a pure-noise response on 22,283 genes seems to allow: python -m benchmarks.noise"""

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks.harness import print_table
from benchmarks.simulation import ROBUST, options

KEPT = 100


def figures(method: str, genes: pd.DataFrame, y: pd.Series) -> list[float]:
    estimator = getattr(rhd, method)
    top = rhd.cor_huber(genes, y).abs().nlargest(KEPT).index
    inside, before = estimator(genes, y, screen=KEPT), estimator(genes[top], y)
    return [rhd.prediction_error(fit, progress=False).skill for fit in (inside, before)]


def main() -> None:
    args = options(__doc__, 5, ["lasso", *ROBUST])
    genes = rhd.datasets.load_nci60().gene
    noise = np.random.default_rng(0).standard_normal((args.sets, len(genes)))
    rows = []
    for method in args.methods:
        skills = np.array([figures(method, genes, pd.Series(y, genes.index)) for y in noise])
        cells = [f"{s.mean():z.2f} ({s.min():.2f} to {s.max():.2f})" for s in skills.T]
        rows.append([f"`{method}`", *cells])
    print("Skill: mean (least to greatest)\n")
    table = pd.DataFrame(rows, columns=["Method", f"`screen={KEPT}`", "Screened beforehand"])
    print_table(table.to_dict("records"))


if __name__ == "__main__":
    main()
