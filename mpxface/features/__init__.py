"""Images in, images or feature vectors out."""

from mpxface.features.distortions import Distortion
from mpxface.features.gabor import GaborBank
from mpxface.features.hog import HOG, PooledHOG
from mpxface.features.lbp import LBPHistogram, LocalBinaryPattern
from mpxface.features.lpp import LocalityPreservingProjection
from mpxface.features.resampling import Resampler
from mpxface.features.som import SelfOrganizingMap
from mpxface.features.som_codes import SOMEncoder, SOMHistogram
from mpxface.features.sparse_code import SparseCode
from mpxface.features.subspaces import PrincipalComponents, ShrinkageLDA
from mpxface.features.tan_triggs import TanTriggs
from mpxface.features.tones import GammaCorrection, HistogramEqualizer, LogCorrection
from mpxface.features.wavelets import BlockWavelet

__all__ = [
    "HOG",
    "BlockWavelet",
    "Distortion",
    "GaborBank",
    "GammaCorrection",
    "HistogramEqualizer",
    "LBPHistogram",
    "LocalBinaryPattern",
    "LocalityPreservingProjection",
    "LogCorrection",
    "PooledHOG",
    "PrincipalComponents",
    "Resampler",
    "SOMEncoder",
    "SOMHistogram",
    "SelfOrganizingMap",
    "ShrinkageLDA",
    "SparseCode",
    "TanTriggs",
]
