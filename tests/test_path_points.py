"""Naming a point of a path by some of its coordinates."""

import pytest
from test_pense import simulate

import robusthd as rhd

X, Y = simulate()


@pytest.mark.parametrize(
    "options", [{}, {"select_best": "hastie"}, {"crit": "BIC"}], ids=["min", "hastie", "BIC"]
)
def test_alpha_alone_stands_for_its_own_best_penalty(options):
    fit = rhd.elnet(X, Y, alpha=[0.2, 1], **options)
    for alpha in (0.2, 1):
        alone = rhd.elnet(X, Y, alpha=alpha, **options)
        assert fit.at(alpha=alpha).lambda_ == pytest.approx(alone.lambda_)


@pytest.mark.parametrize("name", ["sparse_lts", "lasso", "lars", "elnet"])
def test_a_fit_takes_its_own_coordinates(name):
    fit = getattr(rhd, name)(X, Y)
    assert fit.coef(lambda_=fit.lambda_, alpha=fit.alpha).equals(fit.params)
    assert fit.coef(alpha=fit.alpha).equals(fit.params)


def test_too_few_or_too_many_coordinates_are_named():
    with pytest.raises(ValueError, match="alpha= too"):
        rhd.elnet(X, Y, alpha=[0.2, 1], crit=None).coef(lambda_=0.1)
    with pytest.raises(ValueError, match="not both"):
        rhd.lars(X, Y).coef(s=1, lambda_=0.1)
    with pytest.raises(ValueError, match="alpha= does not apply"):
        rhd.sparse_lts(X, Y, lambda_=0.1).coef(alpha=0.6)
