"""What a folder's class changes when it has no tokenizer.json."""

CHECKS = ()
