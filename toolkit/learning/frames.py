"""DataFrames that know how to plot themselves."""

import pandas as pd


class LearningFrame(pd.DataFrame):
    """What :func:`learn` returns."""


class CurveFrame(pd.DataFrame):
    """x"""
