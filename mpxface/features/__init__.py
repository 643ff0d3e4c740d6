"""Images in, images or feature vectors out."""

from mpxface.features.tan_triggs import TanTriggs
from mpxface.features.tones import GammaCorrection, HistogramEqualizer, LogCorrection

__all__ = ["GammaCorrection", "HistogramEqualizer", "LogCorrection", "TanTriggs"]
