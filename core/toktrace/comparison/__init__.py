"""Where two tokenizers part ways, and which setting is to blame."""
