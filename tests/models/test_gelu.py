import numpy as np
import pytest
from mindspore import nn
from scipy.special import ndtr

from ms_finkw.models import gelu
from ms_finkw.runtime.graph import Graph


class Activation(nn.Cell):
    def __init__(self, form):
        super().__init__()
        self.form = gelu.FORMS[form]

    def construct(self, x):
        return self.form(x)


@pytest.mark.parametrize(("form", "error"), [("erf", 5e-7), ("fit", 5e-7), ("tanh", 5e-4)])
def test_each_form_is_x_times_the_normal_distribution(form, error):
    x = np.r_[np.linspace(-12, 12, 50_001), -1e6, -300, 300, 1e6].astype(np.float32)
    expected = x * ndtr(x.astype(float))
    np.testing.assert_allclose(Graph(Activation(form))(x), expected, rtol=3e-7, atol=error)
