"""Controlling and watching how work runs: streams, graphs, profiles and the like."""
