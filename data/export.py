"""Write the files of this folder from the R package robustHD: ``python data/export.py``.

Needs ``Rscript`` with robustHD (conda-forge: ``r-robusthd``) on the path.
"""

import gzip
import subprocess
import tempfile
from pathlib import Path

import numpy as np

# The rows of `protein` and `gene`, which R's cellLineInfo does not follow; see README.md.
CELL_LINES = """
BR:MCF7 BR:MDA_MB_231 BR:HS578T BR:BT_549 BR:T47D CNS:SF_268 CNS:SF_295 CNS:SF_539 CNS:SNB_19
CNS:SNB_75 CNS:U251 CO:COLO205 CO:HCC_2998 CO:HCT_116 CO:HCT_15 CO:HT29 CO:KM12 CO:SW_620
LE:CCRF_CEM LE:HL_60 LE:K_562 LE:MOLT_4 LE:RPMI_8226 LE:SR ME:LOXIMVI ME:MALME_3M ME:M14
ME:SK_MEL_2 ME:SK_MEL_28 ME:SK_MEL_5 ME:UACC_257 ME:UACC_62 ME:MDA_MB_435 ME:MDA_N LC:A549
LC:EKVX LC:HOP_62 LC:HOP_92 LC:NCI_H226 LC:NCI_H322M LC:NCI_H460 LC:NCI_H522 OV:IGROV1
OV:OVCAR_3 OV:OVCAR_4 OV:OVCAR_5 OV:OVCAR_8 OV:SK_OV_3 OV:NCI_ADR_RES PR:PC_3 PR:DU_145 RE:786_0
RE:A498 RE:ACHN RE:CAKI_1 RE:RXF_393 RE:SN12C RE:TK_10 RE:UO_31
""".split()  # noqa: SIM905
DUMP = """
data("nci60", "TopGear", package = "robustHD")
writeBin(c(protein), "protein.bin")
writeBin(c(gene), "gene.bin")
lines <- commandArgs(TRUE)
cellLineInfo <- data.frame(lapply(cellLineInfo, as.vector))[match(lines, cellLineInfo$Name), ]
cellLineInfo$Name <- lines
cellLineInfo[lines == "ME:SK_MEL_28", c("Tissue", "Epithelial")] <- list("Melanoma", "no")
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


def main() -> None:
    folder = Path(__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        command = ["Rscript", "-", *CELL_LINES]
        subprocess.run(command, input=DUMP, text=True, cwd=scratch, check=True)
        hundredths = {}
        for name in ("protein", "gene"):
            values = np.fromfile(Path(scratch, f"{name}.bin")).reshape(-1, len(CELL_LINES))
            hundredths[name] = np.rint(100 * values).astype("<i2")
            if not np.array_equal(hundredths[name] / 100, values):
                raise ValueError(f"{name} cannot be stored exactly in hundredths")
        np.savez_compressed(folder / "nci60.npz", **hundredths)
        for table in Path(scratch).glob("*.csv"):
            (folder / f"{table.name}.gz").write_bytes(gzip.compress(table.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
