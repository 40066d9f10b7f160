"""The models: their settings, their Pyro programs and their simulators."""
