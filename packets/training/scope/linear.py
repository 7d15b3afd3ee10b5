"""Fits the weights of the n-gram model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from packets.training.scope.corpus import Labelled
from repacket.scope_model.ngrams import BUCKETS, buckets
from repacket_packets.scope.roles import Role


def fit_ngrams(criteria: Sequence[Labelled]) -> NDArray[np.float16]:
    rows = [buckets(text) for text, _ in criteria]
    features = csr_array(
        (
            np.concatenate([np.full(len(row), len(row) ** -0.5) for row in rows]),
            np.concatenate(rows).astype(np.int32),
            np.cumsum([0, *map(len, rows)], dtype=np.int32),
        ),
        shape=(len(rows), BUCKETS),
    )
    # Balanced and with no intercept, so that text it has never seen favours no role.
    model = LogisticRegression(C=20, fit_intercept=False, class_weight="balanced", max_iter=300)
    model.fit(features, [list(Role).index(role) for _, role in criteria])
    return np.ascontiguousarray(model.coef_.T, dtype=np.float16)
