"""Images in, images or feature vectors out."""

from mpxface.features.resampling import Resampler
from mpxface.features.som import SelfOrganizingMap
from mpxface.features.som_codes import SOMEncoder, SOMHistogram
from mpxface.features.subspaces import PrincipalComponents, ShrinkageLDA
from mpxface.features.tan_triggs import TanTriggs
from mpxface.features.tones import GammaCorrection, HistogramEqualizer, LogCorrection

__all__ = [
    "GammaCorrection",
    "HistogramEqualizer",
    "LogCorrection",
    "PrincipalComponents",
    "Resampler",
    "SOMEncoder",
    "SOMHistogram",
    "SelfOrganizingMap",
    "ShrinkageLDA",
    "TanTriggs",
]
