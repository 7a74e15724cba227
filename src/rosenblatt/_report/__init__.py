"""Reports: single HTML pages that need no network."""

from .model import model_report
from .separability import separability_report
from .trace import trace_report

__all__ = ["model_report", "separability_report", "trace_report"]
