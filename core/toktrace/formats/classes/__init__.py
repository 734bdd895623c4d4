"""transformers' tokenizer classes, which turn a folder's bare files into the model's tokenizer."""
