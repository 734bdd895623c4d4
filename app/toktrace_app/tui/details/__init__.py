"""The tabs under the models. Each module has `work`, run in the background, and `listing`."""
