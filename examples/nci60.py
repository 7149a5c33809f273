"""Which genes predict a protein across the NCI-60 cancer cell lines?

Prints the summary of a cross-validated sparse LTS fit, and saves its plots in ``output/``.
"""

from pathlib import Path

import pandas as pd

import robusthd as rhd

nci = rhd.datasets.load_nci60()
protein = (nci.protein - nci.protein.median()).abs().median().idxmax()  # The largest MAD.
y = nci.protein[protein]
top = rhd.cor_huber(nci.gene, y).abs().nlargest(100).index
df = nci.gene[top].assign(y=y)

print(f"The protein {protein}, on the 100 genes most correlated with it\n")
fit = rhd.sparse_lts("y ~ .", data=df)
print(fit.summary())

output = Path("output")
output.mkdir(exist_ok=True)
plots = {
    "path": fit.plot_path,
    "criterion": fit.plot_crit,
    "weights": fit.plot_weights,
    "diagnostics": fit.plot_diagnostics,
}
for name, plot in plots.items():
    plot().savefig(output / f"nci60_{name}.png", dpi=150)
print(f"\nThe plots are in {output}/")

fits = {"sparse_lts": fit, "rlars": rhd.rlars("y ~ .", df), "pense": rhd.pense("y ~ .", df)}
slopes = pd.DataFrame({name: each.params[top] for name, each in fits.items()})
print("\nGenes that all three robust estimators select:")
print(slopes[slopes.all(axis=1)].round(3))

# The 100 genes above were chosen with every row in view, so the CV loss in the summary is too low.
# With screen=, each training set chooses its own.
honest = rhd.prediction_error(rhd.sparse_lts(nci.gene, y, screen=100))
print(f"\nPrediction error with the screening repeated: {honest!r}")
