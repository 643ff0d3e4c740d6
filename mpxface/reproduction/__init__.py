"""Run the papers' experiments, and set our figures beside theirs. See ``docs/reproduction.md``."""

from mpxface.reproduction.papers import PAPERS
from mpxface.reproduction.report import Cell, Report, TableReport
from mpxface.reproduction.runner import reproduce

__all__ = ["PAPERS", "Cell", "Report", "TableReport", "reproduce"]
