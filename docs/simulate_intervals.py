"""Print the table in measures.md of how often intervals cover and tests raise false alarms."""

import numpy as np
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier

from mpxface.evaluation import compare, error_interval, evaluate

# People, images of each, gallery images of each, splits, and noise.
DESIGNS = [
    (40, 10, 2, 10, 0.6),
    (40, 10, 8, 10, 0.45),
    (15, 11, 3, 10, 0.7),
    (30, 60, 2, 10, 0.6),
    (40, 10, 5, 1, 0.6),
]
SAMPLES = "people", "splits"

random = np.random.default_rng(0)
for n_people, n_images, train, n_splits, noise in DESIGNS:
    y, errors, intervals, p_values = np.repeat(np.arange(n_people), n_images), [], [], []
    for seed in range(200):
        spreads = noise * random.lognormal(0, 0.25, (n_people, 1))
        X = random.normal(size=(n_people, 24))[y] + spreads[y] * random.normal(size=(len(y), 24))
        (one,), (other,) = (
            evaluate(KNeighborsClassifier(1), half, y, train=train, splits=n_splits, seed=seed)
            for half in np.hsplit(X, 2)
        )
        uncorrected = np.nan, np.nan
        if n_splits > 1:
            uncorrected = stats.ttest_1samp(one.split_errors, 0).confidence_interval()
        errors += [one.error_percent, other.error_percent]
        intervals.append([*(error_interval(one, over=over) for over in SAMPLES), uncorrected])
        p_values.append([compare(one, other, over=over).p_value for over in SAMPLES])
    low, high = np.transpose(intervals)
    covers = (low <= np.mean(errors)) & (np.mean(errors) <= high)
    hits = np.vstack([covers, np.transpose(p_values) < 0.05])
    cells = [
        f"{100 * hit.mean():g}%" if n_splits > 1 or column in (0, 3) else "none"
        for column, hit in enumerate(hits)
    ]
    print(f"| {n_people} x {n_images}, {train}, {n_splits} | {' | '.join(cells)} |")
