"""flatwork's models, as scikit-learn estimators. They take dense or sparse features, in `float32` or `float64`.

Each has a `backend`, as `jit` does. A fit that runs out of iterations gives a `ConvergenceWarning`.
"""

from ._linear import LinearDiscriminantAnalysis, LinearSVC, LogisticRegression, MultinomialNB, Ridge
from ._recommenders import BiasRecommender, SVDPlusPlusRecommender, SVDRecommender
from ._unsupervised import KMeans, TruncatedSVD

__all__ = [
    "BiasRecommender",
    "KMeans",
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "LogisticRegression",
    "MultinomialNB",
    "Ridge",
    "SVDPlusPlusRecommender",
    "SVDRecommender",
    "TruncatedSVD",
]
