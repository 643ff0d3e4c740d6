"""Gather what the picture of an identification shows."""

import numpy as np
from matplotlib.figure import Figure

from mpxface.gallery._contest import to_match_shape
from mpxface.gallery._recogniser import Recogniser
from mpxface.gallery._resemblance import Crops
from mpxface.gallery._results import Identification
from mpxface.plot._explanation import draw_explanation


def explain_identification(
    recogniser: Recogniser, crop: Crops, result: Identification, threshold: float
) -> Figure:
    """Draw the probe, each candidate's most similar face and, if the method casts any, votes."""
    matcher = recogniser.matcher
    contest, alike = matcher.contest_for(crop), matcher.most_alike(crop)
    people = [recogniser.names.index(name) for name, _ in result.candidates]
    has_votes = hasattr(contest.model, "vote_maps")
    return draw_explanation(
        crop,
        result.candidates,
        matcher.fetch(np.array([alike[matcher.people[alike] == p][0] for p in people])),
        match=result.name,
        threshold=threshold,
        votes=contest.model.vote_maps(to_match_shape([crop]))[0] if has_votes else None,
        columns=contest.people.searchsorted(people).tolist(),
    )
