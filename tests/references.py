"""Readers for R's answers and their inputs in ``tests/fixtures/<folder>/``."""

import json
from pathlib import Path

import pandas as pd

FIXTURES = Path(__file__).parent / "fixtures"


def read_json(folder, name="expected.json"):
    return json.loads((FIXTURES / folder / name).read_text(encoding="utf-8"))


def read_csv(folder, name):
    return pd.read_csv(FIXTURES / folder / name)
