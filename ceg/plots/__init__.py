"""Plots of events and of fitted generators. Each returns matplotlib's axes.

Where a plot takes several sets of events, they come as a mapping such as {"real": a, "generated": b}.
"""

from ceg.plots.maps import keyword_maps, places
from ceg.plots.strips import image_strips
from ceg.plots.times import curves, sequences, training

__all__ = ["curves", "image_strips", "keyword_maps", "places", "sequences", "training"]
