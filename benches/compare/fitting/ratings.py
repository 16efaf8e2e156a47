"""Recommenders, beside Surprise's, with every fifth rating held out. Both sides keep their default options."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from surprise import SVD, BaselineOnly, Dataset, Reader, SVDpp

from ..job import Array, Job, PythonJob
from .contest import Contest, Setting, Workload

RMSE_MARGIN = 0.005


def contest(algorithm: Callable[[int], Any], setting: Setting) -> Contest:
    table = np.loadtxt(setting.data / "ratings/ratings.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2))
    users, items, ratings = table[:, 0].astype(np.uint32), table[:, 1].astype(np.uint32), table[:, 2]
    held_out = np.arange(len(table)) % 5 == 4
    train = {"users": users[~held_out], "items": items[~held_out], "ratings": ratings[~held_out].astype(setting.dtype)}
    asked = {"asked_users": users[held_out], "asked_items": items[held_out]}

    # Surprise numbers and groups the ratings here, untimed. flatwork does that within `fit`.
    rows = [(*row, None) for row in zip(*(column.tolist() for column in train.values()), strict=True)]
    trainset = Dataset(Reader(rating_scale=(ratings.min(), ratings.max()))).construct_trainset(rows)
    pairs = list(zip(*(column.tolist() for column in asked.values()), strict=True))
    peer: Job = PythonJob(
        lambda: algorithm(setting.seed).fit(trainset), lambda model: [model.predict(*pair).est for pair in pairs]
    )

    def rmse(predictions: Array) -> float:
        return float(np.sqrt(np.mean((predictions - ratings[held_out]) ** 2)))

    arrays = train | asked | {"seed": np.array([setting.seed], np.uint64)}
    return Contest(arrays, {"Surprise": peer}, rmse, lambda least: least + RMSE_MARGIN)


ALGORITHMS: dict[str, Callable[[int], Any]] = {
    "biases": lambda _: BaselineOnly(verbose=False),
    "funk-svd": lambda seed: SVD(random_state=seed),
    "svd++": lambda seed: SVDpp(cache_ratings=True, random_state=seed),
}
WORKLOADS = [Workload(name, "RMSE", real={"movielens": partial(contest, make)}) for name, make in ALGORITHMS.items()]
