"""Plots of frames. Each draws on the Axes that it is given, or else on a new figure, and returns the Axes."""
