"""Is a cancer cell line epithelial? Classify the NCI-60 lines from all 22,283 genes.

Prints a trimmed logistic fit and the lines that it distrusts, and saves its plots in ``output/``.
"""

from pathlib import Path

import pandas as pd

import robusthd as rhd

nci = rhd.datasets.load_nci60()
lines = nci.cell_line_info
fit = rhd.enet_lts(nci.gene, lines["Epithelial"], family="binomial", alpha=[0.25, 0.5, 0.75, 1])
print(fit.confusion())

# The slopes are log odds per unit of log2 expression; times the spread, they compare.
slopes = fit.params[fit.selected]
strongest = (slopes * nci.gene[fit.selected].std()).abs().nlargest(10).index
print(f"\nThe strongest of {fit.df_model} selected genes:")
print(pd.DataFrame({"symbol": nci.gene_info.loc[strongest, "Symbol"], "slope": slopes[strongest]}))

distrusted = fit.weights.index[fit.weights == 0]
table = lines[["Tissue", "Epithelial"]].assign(chance_of_yes=fit.predict().round(3))
print("\nLines whose genes contradict their label, and which the fit gives weight 0:")
print(table.loc[distrusted])

# The confusion table counts rows that the fit has seen. This repeats it all on training sets.
print(f"\nOn lines held out: {rhd.prediction_error(fit)!r}")

output = Path("output")
output.mkdir(exist_ok=True)
plots = {
    "criterion": fit.plot_crit,
    "coefficients": fit.plot_coef,
    "diagnostics": fit.plot_diagnostics,
}
for name, plot in plots.items():
    plot().savefig(output / f"nci60_classes_{name}.png", dpi=150)
print(f"The plots are in {output}/")
