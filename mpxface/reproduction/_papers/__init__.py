"""Each paper's experiments, as data. Nothing here computes, or holds a published figure."""

from mpxface.exceptions import InputError
from mpxface.reproduction._experiments import Paper
from mpxface.reproduction._papers import emd_lpp, macropixel, pose, som_gmm, sparse_binary

#: The papers, by the name that ``mpxface reproduce`` takes.
PAPERS = {
    module.PAPER.name: module.PAPER
    for module in (macropixel, som_gmm, sparse_binary, emd_lpp, pose)
}


def find_paper(name: str) -> Paper:
    """Return a paper, or raise an error that lists them."""
    if (paper := PAPERS.get(str(name).lower())) is None:
        raise InputError(f"There is no paper {name!r}. Choose from {', '.join(PAPERS)}.")
    return paper
