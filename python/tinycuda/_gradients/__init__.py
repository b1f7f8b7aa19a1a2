"""Gradients in reverse mode: the tape (`tracing`, `places`), the rules, and `grad` (`transform`).

`import tinycuda` loads the tape alone, so this file imports nothing.
"""
