"""Where two tokenizers differ, and which setting is to blame. Start at comparison.py.

`search/` finds and shrinks a text that differs, and needs only each side's ids. `blame/` names the
setting behind a difference, and needs both pipelines. `declared/` compares what the files say
beside the pipeline: chat templates, special tokens, stop ids and config settings.
"""
