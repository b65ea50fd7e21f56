import numpy as np
import pytest

from ms_finkw.models.config import DRAWS
from ms_finkw.models.layers import DropoutMasks
from ms_finkw.runtime.graph import Graph


class Site(DropoutMasks):
    def __init__(self, site):
        super().__init__(0.1, width=64, heads=2, sites=4)
        self.site = site

    def construct(self, draws):
        return self.attention(draws, 2) if self.site == 2 else self.states(draws, self.site)


def test_dropout_keeps_the_mean_and_its_sites_are_independent():
    draws = np.random.default_rng(0).integers(DRAWS, size=(20, 40), dtype=np.int32)
    first, second = (Graph(Site(site))(draws).ravel() for site in (0, 1))
    attention = Graph(Site(2))(draws)
    assert attention.shape == (20, 2, 40, 40)
    for mask in (first, attention):
        assert ((mask == 0).mean(), mask.mean()) == pytest.approx((0.1, 1), abs=0.01)
    for one, other in ((first, second), (attention[:, 0].ravel(), attention[:, 1].ravel())):
        assert abs(np.corrcoef(one, other)[0, 1]) < 0.03
