"""Probabilities and losses from class scores of shape (..., K, n); one score is a logit."""

import math

import numpy as np

from robusthd._typing import Floats, Indices


def all_scores(scores: Floats) -> Floats:
    """A score for every class: beside a logit, class 0 has the score 0."""
    if scores.shape[-2] > 1:
        return scores
    return np.concatenate([np.zeros_like(scores), scores], axis=-2)


def probabilities(scores: Floats) -> Floats:
    """Of every class."""
    scores = all_scores(scores)
    odds = np.exp(scores - scores.max(axis=-2, keepdims=True))
    return odds / odds.sum(axis=-2, keepdims=True)


def leads(scores: Floats, classes: Indices) -> Floats:
    """How far each other class's score is above that of the row's own; -inf for its own."""
    if scores.shape[-2] == 1:
        return scores * (1 - 2.0 * classes)
    rows = np.arange(len(classes))
    ahead = scores - scores[..., classes, rows][..., None, :]
    ahead[..., classes, rows] = -np.inf
    return ahead


def log_loss(scores: Floats, classes: Indices) -> Floats:
    """Minus the log of the probability of each row's own class."""
    ahead = leads(scores, classes)
    top = ahead.max(axis=-2, initial=0.0)
    return top + np.log1p(np.expm1(-top) + np.exp(ahead - top[..., None, :]).sum(axis=-2))


def misclassification(y: Floats, scores: Floats) -> tuple[float, float]:
    """The share of class codes ``y`` that scores (n,) or (n, K) miss, and its standard error."""
    guesses = all_scores(np.reshape(scores, (len(y), -1)).T).argmax(axis=0)
    rate = float(np.mean(guesses != y))
    return rate, math.sqrt(rate * (1 - rate) / len(y))
