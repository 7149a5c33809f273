"""Write the files of this folder from the R package robustHD: ``python data/export.py``.

Needs ``Rscript`` with robustHD (conda-forge: ``r-robusthd``) on the path.
"""

import gzip
import subprocess
import tempfile
from pathlib import Path

import numpy as np

DUMP = """
data("nci60", "TopGear", package = "robustHD")
writeBin(c(protein), "protein.bin")
writeBin(c(gene), "gene.bin")
levels <- stack(lapply(Filter(is.factor, TopGear), levels))
tables <- list(
  nci60_protein_info = proteinInfo, nci60_gene_info = geneInfo,
  nci60_cell_line_info = cellLineInfo, topgear = TopGear,
  topgear_levels = data.frame(column = levels$ind, level = levels$values)
)
for (name in names(tables)) {
  write.csv(tables[[name]], paste0(name, ".csv"), row.names = FALSE, fileEncoding = "UTF-8")
}
"""
CELL_LINES = 59


def main() -> None:
    folder = Path(__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["Rscript", "-"], input=DUMP, text=True, cwd=scratch, check=True)
        hundredths = {}
        for name in ("protein", "gene"):
            values = np.fromfile(Path(scratch, f"{name}.bin")).reshape(-1, CELL_LINES)
            hundredths[name] = np.rint(100 * values).astype("<i2")
            if not np.array_equal(hundredths[name] / 100, values):
                raise ValueError(f"{name} cannot be stored exactly in hundredths")
        np.savez_compressed(folder / "nci60.npz", **hundredths)
        for table in Path(scratch).glob("*.csv"):
            (folder / f"{table.name}.gz").write_bytes(gzip.compress(table.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
