"""Pickled policies whose draws a test must know."""

import pickle


def resumed(pickled):
    policy = pickle.loads(pickled)
    policy.resume()
    return policy
