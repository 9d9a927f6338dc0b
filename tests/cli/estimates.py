"""Reading the results of `pullarm evaluate`."""


def estimate(found, policy, estimator="dr"):
    (row,) = (e for e in found["estimates"] if (e["policy"], e["estimator"]) == (policy, estimator))
    return row


def covers(row, truth):
    return row["low"] <= truth <= row["high"]
