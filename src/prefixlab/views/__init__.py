"""Pictures for the lessons. Each is a pure function of its inputs; `labs` adds the widgets."""

from prefixlab.views.charts import bars, heat_map, lines, regions, timeline, token_bars
from prefixlab.views.picture import Picture, diagram
from prefixlab.views.prompts import token_strip

__all__ = [
    "Picture",
    "bars",
    "diagram",
    "heat_map",
    "lines",
    "regions",
    "timeline",
    "token_bars",
    "token_strip",
]
