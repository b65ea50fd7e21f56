import numpy as np
import pytest

from ms_finkw import InputError, load_encoder


def test_a_vector_does_not_depend_on_its_neighbours(tiny_encoder):
    alone = tiny_encoder.embed(["降息"])[0]
    among = tiny_encoder.embed(["股票市场" * 60, "降息", "利率", "降息"])
    np.testing.assert_allclose(among[[1, 3]], [alone, alone], atol=1e-6)


def test_fifty_lengths_compile_one_graph(tiny_encoder):
    tiny_encoder.embed(["股" * n for n in range(1, 51)])
    assert len(tiny_encoder.graph.cell.compile_cache) == 1


def test_the_end_of_a_long_text_counts(tiny_encoder):
    first, second = tiny_encoder.embed(["股" * 600 + "利率", "股" * 600 + "债券"])
    assert np.abs(first - second).max() > 1e-4


def test_layers_above_the_one_asked_for_are_not_built(tiny_bert):
    assert len(load_encoder(tiny_bert, layer=-2).graph.cell.layers) == 1


@pytest.mark.parametrize("layer", [3, -4])
def test_a_layer_that_does_not_exist(tiny_bert, layer):
    with pytest.raises(InputError, match="has 2 layers"):
        load_encoder(tiny_bert, layer=layer)
