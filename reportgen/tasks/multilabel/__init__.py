"""Multi-label classification: any number of classes for each sample."""

from reportgen.tasks.multilabel.task import Multilabel

TASK = Multilabel()
