"""Each paper's experiments, as data. Nothing here computes, or holds a published figure."""

from mpxface.reproduction.papers import emd_lpp, macropixel, pose, som_gmm, sparse_binary

#: The papers, by the name that ``mpxface reproduce`` takes.
PAPERS = {
    module.PAPER.name: module.PAPER
    for module in (macropixel, som_gmm, sparse_binary, emd_lpp, pose)
}
