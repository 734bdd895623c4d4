"""Comparing what two models declare beside their pipelines, which no plain text can show."""
