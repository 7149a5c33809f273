"""The small frame that the tests of the design start from."""

import numpy as np
import pandas as pd


def frame(n=24, **more):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=n), "a": rng.uniform(1, 4, n)})
    return data.assign(
        b=rng.normal(size=n), k=np.resize([1, 2, 3], n), g=np.resize(list("uvww"), n), **more
    )
