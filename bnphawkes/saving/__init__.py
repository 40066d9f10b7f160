"""Posteriors in files. A file holds latent histories, and nothing of the engine's own."""
