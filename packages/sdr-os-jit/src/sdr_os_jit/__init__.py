"""The compiled engine and learner. docs/compiler.md explains how they work."""
