"""Charts as Vega-Lite specifications, and as SVG, PNG and PDF made offline."""

from typing import Any

import altair as alt

IMAGE_TYPES = {"pdf": "application/pdf", "svg": "image/svg+xml", "png": "image/png"}
_PAGE_WIDTH = 900
_OFFLINE: dict[str, Any] = {"allowed_base_urls": []}
# Vega keeps groups in JavaScript objects, where these names are taken already.
_INHERITED = frozenset({
    "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString", "toString",
    "valueOf", "__proto__", "__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__",
})  # fmt: skip
_ZERO_WIDTH = "\u200b"


def specification(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """What Vega is given to draw."""
    return _harmless(_as_it_is(chart))


def drawable(chart: alt.TopLevelMixin) -> Any:
    """For a notebook, which draws a chart by itself. Nearly always it is `chart`."""
    spec = _as_it_is(chart)
    return chart if (safe := _harmless(spec)) == spec else alt.Chart.from_dict(safe)


def _as_it_is(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """Tests validate the charts; doing so again here would take most of a page's time."""
    with alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=False)


def _harmless(part: Any) -> Any:
    """With an invisible mark after any of the users' text that would break Vega."""
    if isinstance(part, dict):
        return {key: _harmless(value) for key, value in part.items()}
    if isinstance(part, list):
        return list(map(_harmless, part))
    return part + _ZERO_WIDTH if isinstance(part, str) and part in _INHERITED else part


def image(spec: dict[str, Any], kind: str) -> bytes:
    """Render a Vega-Lite `spec` as this `kind` of file, without fetching anything."""
    import vl_convert

    spec = {"width": _PAGE_WIDTH, **spec}
    if kind == "svg":
        return vl_convert.vegalite_to_svg(spec, **_OFFLINE).encode()
    return (
        vl_convert.vegalite_to_png(spec, ppi=300, **_OFFLINE)
        if kind == "png"
        else vl_convert.vegalite_to_pdf(spec, **_OFFLINE)
    )


def scene(spec: dict[str, Any]) -> dict[str, Any]:
    """The `width` and `height` of what Vega draws for `spec`, and its `items`, each with its place."""
    import vl_convert

    drawn = vl_convert.vegalite_to_scenegraph(spec, **_OFFLINE)
    return {"width": drawn["width"], "height": drawn["height"], "items": drawn["scenegraph"]["items"]}
