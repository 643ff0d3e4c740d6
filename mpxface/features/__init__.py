"""Images in, images or feature vectors out."""

from mpxface.features._distortions import Distortion
from mpxface.features._embedding import SFaceEmbedder
from mpxface.features._gabor import GaborBank
from mpxface.features._hog import HOG, PooledHOG
from mpxface.features._lbp import LBPHistogram, LocalBinaryPattern
from mpxface.features._lighting.tan_triggs import TanTriggs
from mpxface.features._lighting.tones import GammaCorrection, HistogramEqualizer, LogCorrection
from mpxface.features._lpp import LocalityPreservingProjection
from mpxface.features._patches import FacePatches, GuidedFilter
from mpxface.features._resampling import Resampler
from mpxface.features._sift import DenseSIFT, PatchSIFT
from mpxface.features._som import SelfOrganizingMap
from mpxface.features._som_codes import SOMEncoder, SOMHistogram
from mpxface.features._sparse_code import SparseCode
from mpxface.features._subspaces import PrincipalComponents, ShrinkageLDA
from mpxface.features._wavelets import BlockWavelet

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
    "SFaceEmbedder",
    "SOMEncoder",
    "SOMHistogram",
    "SelfOrganizingMap",
    "ShrinkageLDA",
    "SparseCode",
    "TanTriggs",
]
