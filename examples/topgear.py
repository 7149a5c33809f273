"""What decides a car's fuel economy? Robust groupwise LARS on the Top Gear data.

Run it as ``python examples/topgear.py [folder for the plots]``.
"""

import sys
from pathlib import Path

import numpy as np

import robusthd as rhd

cars = rhd.datasets.load_topgear().dropna()
cars = cars.set_axis(cars["Maker"].astype(str) + " " + cars["Model"].astype(str))
cars = cars.drop(columns=["Maker", "Model", "Type"]).assign(Price=lambda d: np.log(d["Price"]))

# Each factor is a group: its dummies enter the model together.
fit = rhd.rgrplars("MPG ~ .", data=cars, s_max=15)
print(fit.summary())

print("\nThe first five groups, robustly:  ", *fit.sequence[:5])
print("The first five, by least squares: ", *rhd.grplars("MPG ~ .", data=cars).sequence[:5])

# Standard errors are valid only for a model that was not selected on these data.
print("\nA model chosen beforehand:")
print(rhd.lmrob("log(MPG) ~ log(BHP) + log(Weight) + Fuel", data=cars).tidy().to_string())

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "build/topgear")
folder.mkdir(parents=True, exist_ok=True)
fit.plot_path().savefig(folder / "path.png")
fit.plot_crit().savefig(folder / "criterion.png")
fit.plot_diagnostics().savefig(folder / "diagnostics.png")
print(f"\nThe plots are in {folder}.")
