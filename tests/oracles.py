"""Slow, plain versions of the kernels, in float64. Nothing here comes from mpxface."""

import itertools

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import linprog


def unit_patch(images, top, left, size):
    patches = images[:, top : top + size, left : left + size].reshape(len(images), -1).astype(float)
    lengths = np.linalg.norm(patches, axis=1, keepdims=True)
    return np.divide(patches, lengths, out=np.zeros_like(patches), where=lengths > 0)


def corners(image_shape, patch_size, shift, stride):
    strides = stride if isinstance(stride, tuple) else (stride, stride)
    axes = [
        range(shift, length - shift - patch_size + 1, step)
        for length, step in zip(image_shape, strides, strict=True)
    ]
    return list(itertools.product(*axes))


def best_cosines(probes, gallery, patch_size, shift, stride):
    """Return (probe, gallery image, location) cosines: the best over shifts, and at least 0."""
    locations = corners(probes.shape[1:], patch_size, shift, stride)
    best = np.zeros((len(probes), len(gallery), len(locations)))
    for location, (top, left) in enumerate(locations):
        probe_patches = unit_patch(probes, top, left, patch_size)
        for down, right in itertools.product(range(-shift, shift + 1), repeat=2):
            cosines = probe_patches @ unit_patch(gallery, top + down, left + right, patch_size).T
            best[:, :, location] = np.maximum(best[:, :, location], cosines)
    return best


def per_person(cosines, people, n_people):
    return np.stack(
        [cosines[:, people == person].max(axis=1, initial=0) for person in range(n_people)], axis=1
    )


def winners(cosines, tolerance=0.0):
    """Mark who is best, or tied for best, in (probe, person, location) cosines."""
    return (cosines >= cosines.max(axis=1, keepdims=True) - tolerance) & (cosines > 0)


def votes(cosines, weights, tie_break=0.0, tolerance=0.0):
    """Return (probe, person) scores from (probe, person, location) cosines."""
    won = winners(cosines, tolerance)
    shares = won / np.maximum(won.sum(axis=1, keepdims=True), 1)
    return (shares * weights * (1 + tie_break * cosines.max(axis=1, keepdims=True))).sum(axis=2)


def error_counts(cosines, people, templates, probes, tolerance=0.0):
    """Count per location the probes that their own person does not win alone."""
    by_person = per_person(cosines[probes][:, templates], people[templates], people.max() + 1)
    won = winners(by_person, tolerance)
    is_right = won[np.arange(len(probes)), people[probes]] & (won.sum(axis=1) == 1)
    return (~is_right).sum(axis=0)


def weight_map(cosines, people, template_draws, tolerance=0.0):
    maps = []
    for templates in template_draws:
        probes = np.setdiff1d(np.arange(len(people)), templates)
        right = len(probes) - error_counts(cosines, people, templates, probes, tolerance)
        maps.append(right / right.max() if right.any() else np.ones(len(right)))
    return np.mean(maps, axis=0)


def inverse_norms(images, patch_size):
    windows = np.lib.stride_tricks.sliding_window_view(images, (patch_size,) * 2, axis=(1, 2))
    lengths = np.sqrt((windows.astype(float) ** 2).sum(axis=(3, 4)))
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)


def distances(cosines):
    return 1.01 - cosines


def penalties(cosines, people):
    """Return (image, location) penalties from the images' cosines with each other."""
    is_other = (people[:, None] != people)[..., None]
    return ((distances(cosines) ** -4 * is_other).sum(axis=1) / is_other.sum(axis=1)) ** 0.05


def soft_votes(distances, people, n_people, soft=True):
    """Return (probe, person, location) votes from (probe, image, location) distances."""
    nearest = [distances[:, people == p].min(axis=1, initial=np.inf) for p in range(n_people)]
    votes = np.stack(nearest, axis=1) ** -4.0
    if not soft:
        votes *= votes == votes.max(axis=1, keepdims=True)
    lengths = np.linalg.norm(votes, axis=1, keepdims=True)
    return np.divide(votes, lengths, out=np.zeros_like(votes), where=lengths > 0)


def location_weights(votes, truth, power=1.25):
    """Weight locations by the (probe, person, location) votes that went to the true people."""
    shares = votes[np.arange(len(truth)), truth] ** 2
    return ((shares.sum(axis=0) + 0.5) / (len(truth) + 1)) ** power


def equalized(image):
    """Return 255 times the share of pixels, above the darkest, that are no brighter than each."""
    brighter = image[image > image.min()]
    return 255 * (brighter <= image[..., None]).mean(axis=-1)


def blurred(image, sigma):
    reach = int(np.ceil(3 * sigma))
    weights = np.exp(-(np.arange(-reach, reach + 1) ** 2) / (2 * sigma**2)) if sigma else np.ones(1)
    kernel = np.outer(weights, weights) / weights.sum() ** 2
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, reach, "edge"), kernel.shape)
    return (windows * kernel).sum(axis=(2, 3))


def tan_triggs(image, gamma=0.2, sigma0=1, sigma1=2, alpha=0.1, tau=10, mask=None):
    """Return the chain's result, from -tau to tau."""
    mask = np.ones(image.shape, bool) if mask is None else mask
    image = image.astype(float) ** gamma if gamma else np.log(1.0 + image)
    image = (blurred(image, sigma0) - blurred(image, sigma1)) * mask
    image /= np.mean(np.abs(image[mask]) ** alpha) ** (1 / alpha)
    image /= np.mean(np.minimum(tau, np.abs(image[mask])) ** alpha) ** (1 / alpha)
    return tau * np.tanh(image / tau)


def cascade_depths(windows, min_contrast, boxes, stumps, stage_starts, stage_thresholds):
    """Count the stages that each (..., side, side) window passes; -1 if it is too faint."""
    flat = windows.reshape(-1, *windows.shape[-2:]).astype(float)
    contrast = flat[:, 1:-1, 1:-1].std(axis=(1, 2))
    norms = contrast * flat[0, 1:-1, 1:-1].size
    depths = np.where(contrast > min_contrast, 0, -1)
    for stage, needed in enumerate(stage_thresholds):
        features = slice(stage_starts[stage], stage_starts[stage + 1])
        stencils = np.zeros((len(boxes[features]), *flat.shape[1:]))
        for stencil, feature in zip(stencils, boxes[features], strict=True):
            for left, top, width, height, weight in feature:
                stencil[top : top + height, left : left + width] += weight
        alive = np.flatnonzero(depths == stage)
        values = np.tensordot(flat[alive], stencils, ((1, 2), (1, 2))) / norms[alive, None]
        threshold, below, above = stumps[features].T.astype(float)
        depths[alive] += np.where(values < threshold, below, above).sum(axis=1) > needed
    return depths.reshape(windows.shape[:-2])


def signature_likeness(probe, gallery, worths):
    differing = (probe[None] ^ gallery[:, None, None])[..., None]
    n_bits = np.unpackbits(differing.view(np.uint8), axis=-1).sum(axis=-1)
    return worths[n_bits.min(axis=2)].sum(axis=-1).max(axis=1)


def windows(image, shape, step, damping=None):
    """Centre a window on every step-th pixel, reading the nearest pixel beyond an edge."""
    found = []
    for y in range(0, image.shape[0], step[0]):
        for x in range(0, image.shape[1], step[1]):
            rows = np.clip(y - shape[0] // 2 + np.arange(shape[0]), 0, image.shape[0] - 1)
            columns = np.clip(x - shape[1] // 2 + np.arange(shape[1]), 0, image.shape[1] - 1)
            window = image[np.ix_(rows, columns)].ravel().astype(float)
            found.append(
                window
                if damping is None
                else (window - window.mean()) / np.sqrt(window.var() + damping)
            )
    return np.array(found)


def squared_distances(samples, nodes):
    return np.square(samples[:, None].astype(float) - nodes).sum(axis=2)


def train_map(nodes, samples, rates, sigmas):
    places = np.array(list(np.ndindex(nodes.shape[:2])))
    weights = nodes.reshape(len(places), -1).astype(float)
    for sample, rate, sigma in zip(samples, rates, sigmas, strict=True):
        winner = squared_distances(sample[None], weights).argmin()
        pulls = rate * np.exp(-np.square(places - places[winner]).sum(axis=1) / (2 * sigma**2))
        weights += pulls[:, None] * (sample - weights)
    return weights.reshape(nodes.shape)


def mixture_scores(samples, floors, probes):
    """Fit two diagonal Gaussians to two or more distinct samples, and score the probes."""
    distances = squared_distances(samples, samples)
    centres = samples[list(np.unravel_index(distances.argmax(), distances.shape))]
    for _ in range(10):
        shares = np.eye(2)[squared_distances(samples, centres).argmin(axis=1)]
        centres = np.array([np.average(samples, 0, share) for share in shares.T])

    def log_densities(points, shares):
        logs = []
        for share in shares.T:
            mean = np.average(samples, 0, share)
            variance = np.maximum(np.average((samples - mean) ** 2, 0, share), floors)
            terms = np.log(2 * np.pi * variance) + (points - mean) ** 2 / variance
            logs.append(np.log(share.mean()) - terms.sum(axis=1) / 2)
        return np.transpose(logs)

    history = [-np.inf]
    while True:
        logs = log_densities(samples, shares)
        totals = np.logaddexp(*logs.T)
        history.append(totals.mean())
        if abs(history[-1] - history[-2]) < 1e-3 or len(history) > 20:
            return np.logaddexp(*log_densities(probes, shares).T)
        shares = np.exp(logs - totals[:, None])


def local_binary_patterns(image, radius):
    """Code the pixels that are at least `radius` from every edge."""
    offsets = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
    neighbours = [np.roll(image, (-radius * y, -radius * x), (0, 1)) for y, x in offsets]
    codes = sum((neighbour <= image) * 2**bit for bit, neighbour in enumerate(neighbours))
    return codes[radius:-radius, radius:-radius]


def uniform_ranks():
    turns = [
        sum(a != b for a, b in zip(f"{c:08b}", f"{c:08b}"[1:] + f"{c:08b}"[0], strict=True))
        for c in range(256)
    ]
    uniform = [code for code in range(256) if turns[code] <= 2]
    return np.array([uniform.index(code) if code in uniform else 58 for code in range(256)])


def sparse_code(codes, wiring):
    counts = [(codes.ravel() >> plane & 1)[wiring].sum(axis=2) for plane in range(8)]
    return sum(
        (each == each.max(axis=1, keepdims=True)).ravel() * 2**p for p, each in enumerate(counts)
    )


def shepard(first, second):
    return np.exp(-np.abs(first[:, None].astype(float) - second)).sum(axis=2)


def ground_distances(n_bins):
    steps = np.abs(np.subtract.outer(range(n_bins), range(n_bins)))
    return np.minimum(np.minimum(steps, n_bins - steps), 2)


def emd_hat(p, q, alpha=1):
    """Solve the transport problem as a linear program."""
    n = len(p)
    sums = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    least = linprog(
        ground_distances(n).ravel(), sums, np.r_[p, q], np.ones((1, n * n)), [min(sum(p), sum(q))]
    )
    return least.fun + 2 * alpha * abs(sum(p) - sum(q))


def hog(image, blocks, cells, n_bins):
    """Return (block rows, block columns, cell rows, cell columns, bins)."""
    padded, histograms = np.pad(image.astype(float), 1, "edge"), np.zeros((*blocks, *cells, n_bins))
    for y, x in np.ndindex(image.shape):
        down, across = (
            padded[y + 2, x + 1] - padded[y, x + 1],
            padded[y + 1, x + 2] - padded[y + 1, x],
        )
        place = np.arctan2(down, across) / np.pi * n_bins - 0.5
        gaps = np.abs((np.arange(n_bins) - place + n_bins / 2) % n_bins - n_bins / 2)
        block, cell = np.divmod(np.multiply([y, x], blocks) * cells // image.shape, cells)
        histograms[*block, *cell] += np.hypot(down, across) * np.maximum(1 - gaps, 0)
    return histograms / np.sqrt(np.square(histograms).sum(axis=(2, 3, 4), keepdims=True) + 1e-6)


def neighbour_graph(distances, k):
    graph = np.zeros(distances.shape)
    for i, row in enumerate(distances):
        graph[i, [j for j in np.argsort(row, kind="stable") if j != i][:k]] = 1
    return np.maximum(graph, graph.T)


def locality_preserving_axes(samples, graph, ridge):
    """Reduce by PCA, and solve the generalised eigenproblem."""
    centred = samples - samples.mean(axis=0)
    span = np.linalg.svd(centred, full_matrices=False)[2][: np.linalg.matrix_rank(centred, 1e-8)]
    scores = centred @ span.T
    spread = scores.T @ np.diag(graph.sum(axis=1)) @ scores
    spread += ridge * np.trace(spread) / len(spread) * np.eye(len(spread))
    values, vectors = eigh(scores.T @ graph @ scores, spread)
    return values[::-1], vectors.T[::-1] @ span


def sift_cells(image, n_cells):
    """Return (n_cells, n_cells, 8) sums of gradients, each shared by direction and by place."""
    padded = np.pad(image.astype(float), 1, "edge")
    slopes = padded[1:-1, 2:] - padded[1:-1, :-2] + 1j * (padded[2:, 1:-1] - padded[:-2, 1:-1])
    gaps = np.abs((np.angle(slopes)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4)
    down, across = (
        np.maximum(
            1
            - abs(np.subtract.outer((np.arange(n) + 0.5) * n_cells / n, np.arange(n_cells) + 0.5)),
            0,
        )
        for n in image.shape
    )
    return np.einsum(
        "yx,yxd,yr,xc->rcd", abs(slopes), np.maximum(1 - gaps, 0), down, across, optimize=True
    )


def sift_normalise(cells):
    clipped = np.minimum(cells.ravel() / np.linalg.norm(cells), 0.2)
    return clipped / np.linalg.norm(clipped)
