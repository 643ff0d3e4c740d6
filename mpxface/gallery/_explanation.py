"""Gather what the picture of an identification shows."""

import numpy as np
from matplotlib.figure import Figure

from mpxface.gallery._margins import to_match_shape
from mpxface.gallery._recogniser import Recogniser
from mpxface.gallery._results import Identification
from mpxface.gallery._similarity import Crops
from mpxface.plot._explanation import draw_explanation


def explain_identification(
    recogniser: Recogniser, crop: Crops, result: Identification, threshold: float
) -> Figure:
    """Draw the probe, each candidate's most similar face and, if the method casts any, votes."""
    matcher = recogniser.matcher
    model, alike = matcher.model_for(crop), matcher.most_alike(crop)
    people = [recogniser.names.index(name) for name, _ in result.candidates]
    has_votes = hasattr(model.classifier, "vote_maps")
    return draw_explanation(
        crop,
        result.candidates,
        matcher.fetch(np.array([alike[matcher.people[alike] == p][0] for p in people])),
        match=result.name,
        threshold=threshold,
        votes=model.classifier.vote_maps(to_match_shape([crop]))[0] if has_votes else None,
        columns=model.people.searchsorted(people).tolist(),
    )
