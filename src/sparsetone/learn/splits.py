"""The one place that decides which tracks may stand on different sides of a split."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from sparsetone.arrays import Array


def link_groups(
    namings: Sequence[Sequence[Hashable | None]], pairs: Iterable[tuple[int, int]] = ()
) -> Array:
    """Number the groups that form when given pairs, and tracks with one name, stay together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = list(pairs)
    for names in namings:
        first: dict[Hashable, int] = {}
        links += [
            (i, i if name is None else first.setdefault(name, i)) for i, name in enumerate(names)
        ]
    ends = np.array(links).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(names), len(names)))
    groups: Array = connected_components(graph, directed=False)[1]
    return groups


def assign_folds(
    groups: Array, count: int, rng: np.random.Generator, classes: Array | None = None
) -> Array:
    """Give each row a fold, keeping groups whole and folds even in size and in each class.

    With fewer groups than ``count`` there are only as many folds as groups.
    """
    _, group_of = np.unique(groups, return_inverse=True)
    class_of = (
        np.zeros(len(groups), int)
        if classes is None
        else np.unique(classes, return_inverse=True)[1]
    )
    shares = np.zeros((group_of.max() + 1, class_of.max() + 1))
    np.add.at(shares, (group_of, class_of), 1 / np.bincount(class_of)[class_of])
    loads = np.zeros((min(count, len(shares)), shares.shape[1]))
    fold_of = np.empty(len(shares), np.intp)
    # Large groups go first, but in a shaken order, so that each seed gives different folds.
    for group in np.argsort(-shares.sum(axis=1) * rng.uniform(1, 3, len(shares))):
        fold_of[group] = np.argmin(loads @ shares[group] + 1e-9 * loads.sum(axis=1))
        loads[fold_of[group]] += shares[group]
    return fold_of[group_of]
