from hypothesis import given
from hypothesis import strategies as st

from ms_finkw.runtime.batching import batches_by_length


@given(st.lists(st.integers(1, 300)), st.integers(1, 1000))
def test_each_sequence_once_within_the_budget_and_with_little_padding(lengths, budget):
    batches = batches_by_length(lengths, budget)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        sizes = [lengths[index] for index in batch]
        assert len(sizes) == 1 or len(sizes) * max(sizes) <= budget
        assert max(sizes) <= 1.125 * min(sizes)
