"""Run the papers' experiments, and set our figures beside theirs. See ``docs/reproduction.md``."""

from mpxface.reproduction._papers import PAPERS
from mpxface.reproduction._report import Cell, Report, TableReport
from mpxface.reproduction._runner import reproduce

__all__ = ["PAPERS", "Cell", "Report", "TableReport", "reproduce"]
