"""What depends on the version of llama.cpp that runs a GGUF."""

CHECKS = ()
