"""Reading an engine's tokenizer object as it stands, without changing it.

An object is told by the names of its classes, so that no engine is ever imported here.
"""
