"""Regression: a number for each sample."""

from reportgen.tasks.regression.task import Regression

TASK = Regression()
