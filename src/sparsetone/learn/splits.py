"""Grouping related tracks, and splitting them into folds that keep each group together."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from sparsetone.arrays import Array


def link_groups(
    namings: Sequence[Sequence[Hashable | None]], pairs: Iterable[tuple[int, int]] = ()
) -> Array:
    """Return a group number for each track. Linked tracks get the same number.

    Each sequence in ``namings`` has a name, or None, for every track. Two tracks are linked if they
    have the same name in one sequence, or if their indices are one of the ``pairs``.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = list(pairs)
    for names in namings:
        first_with_name: dict[Hashable, int] = {}
        for track, name in enumerate(names):
            if name is None:
                links.append((track, track))
            else:
                links.append((track, first_with_name.setdefault(name, track)))
    n_tracks = len(namings[0])
    sources, targets = np.array(links).T
    graph = coo_array((np.ones(len(links)), (sources, targets)), shape=(n_tracks, n_tracks))
    groups: Array = connected_components(graph, directed=False)[1]
    return groups


def assign_folds(
    groups: Array, count: int, rng: np.random.Generator, classes: Array | None = None
) -> Array:
    """Return a fold number for each row, keeping each group in one fold.

    The folds are balanced in size and in each class. If there are fewer groups than ``count``,
    there are only as many folds as groups.
    """
    _, group_of_row = np.unique(groups, return_inverse=True)
    if classes is None:
        class_of_row = np.zeros(len(groups), int)
    else:
        _, class_of_row = np.unique(classes, return_inverse=True)
    n_groups, n_classes = group_of_row.max() + 1, class_of_row.max() + 1

    # The fraction of each class that is in each group, and in each fold so far
    group_shares = np.zeros((n_groups, n_classes))
    class_sizes = np.bincount(class_of_row)
    np.add.at(group_shares, (group_of_row, class_of_row), 1 / class_sizes[class_of_row])
    fold_shares = np.zeros((min(count, n_groups), n_classes))

    # Place large groups first. Random noise on the sizes gives each seed different folds.
    noisy_sizes = group_shares.sum(axis=1) * rng.uniform(1, 3, n_groups)
    fold_of_group = np.empty(n_groups, np.intp)
    for group in np.argsort(-noisy_sizes):
        # Choose the fold that has the least of this group's classes. In a tie, the smallest wins.
        fold = np.argmin(fold_shares @ group_shares[group] + 1e-9 * fold_shares.sum(axis=1))
        fold_of_group[group] = fold
        fold_shares[fold] += group_shares[group]
    return fold_of_group[group_of_row]
