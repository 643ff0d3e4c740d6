"""Images in, images or feature vectors out."""

from mpxface.features.distortions import Distortion
from mpxface.features.gabor import GaborBank
from mpxface.features.hog import HOG, PooledHOG
from mpxface.features.lbp import LBPHistogram, LocalBinaryPattern
from mpxface.features.lpp import LocalityPreservingProjection
from mpxface.features.patches import FacePatches, GuidedFilter
from mpxface.features.resampling import Resampler
from mpxface.features.sift import DenseSIFT, PatchSIFT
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
    "DenseSIFT",
    "Distortion",
    "FacePatches",
    "GaborBank",
    "GammaCorrection",
    "GuidedFilter",
    "HistogramEqualizer",
    "LBPHistogram",
    "LocalBinaryPattern",
    "LocalityPreservingProjection",
    "LogCorrection",
    "PatchSIFT",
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
