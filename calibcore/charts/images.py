"""Charts as Vega-Lite specifications, and as SVG, PNG and PDF made offline."""

from typing import Any

import altair as alt

IMAGE_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
_PAGE_WIDTH = 900


def specification(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """Tests validate the charts; doing so again here would take most of a page's time."""
    with alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=False)


def image(spec: dict[str, Any], kind: str) -> bytes:
    """Render a Vega-Lite `spec` as this `kind` of file, without fetching anything."""
    import vl_convert

    spec = spec if "facet" in spec else {"width": _PAGE_WIDTH, **spec}
    offline: dict[str, Any] = {"allowed_base_urls": []}
    if kind == "svg":
        return vl_convert.vegalite_to_svg(spec, **offline).encode()
    return (
        vl_convert.vegalite_to_png(spec, scale=2, **offline)
        if kind == "png"
        else vl_convert.vegalite_to_pdf(spec, **offline)
    )
