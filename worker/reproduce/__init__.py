"""The paper's three experiments, and the report on them."""
