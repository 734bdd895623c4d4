"""Everything before and after the model, as frozen stages."""
