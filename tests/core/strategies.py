"""Anything that msgpack can carry."""

from hypothesis import strategies as st

scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**64 - 1),
    st.floats(),
    st.text(max_size=8),
    st.binary(max_size=8),
    st.sampled_from(["1", "true", "12.5", "2026-01-31T10:00:00Z", "?", ""]),
)
keys = st.sampled_from(["id", "label", "a", "a.b", "b"]) | st.text(max_size=3) | st.integers(0, 3)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)
