"""Fig. 7 of the CEO paper: Fig. 6 with 4 bit to share."""

from concurrent.futures import Executor

import pandas as pd

from ibnumba.figures import ceo6, common

draw = ceo6.draw


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ceo6.compute(executor, total=4.0)


if __name__ == "__main__":
    common.write(compute(), draw, "ceo7")
