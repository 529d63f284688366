"""The kinds of panel on the dashboard. Every query is narrowed to the chosen application."""

import re
from collections.abc import Mapping
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, heatmap, prometheus, stat, timeseries
from grafana_foundation_sdk.models.common import (
    BigValueColorMode,
    BigValueGraphMode,
    DataSourceRef,
    TooltipDisplayMode,
)
from grafana_foundation_sdk.models.dashboard import Threshold, ThresholdsMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

Panel = TypeVar("Panel", stat.Panel, timeseries.Panel, heatmap.Panel)

DATA_SOURCE = DataSourceRef("prometheus", "${datasource}")


def figure(
    title: str,
    description: str,
    unit: str,
    expression: str,
    colors: Mapping[float, str] = {},
    absent: str = "-",
) -> stat.Panel:
    """The present value. `colors` maps the lowest value of each range to its color."""
    steps = [Threshold(None, "text"), *(Threshold(*step) for step in colors.items())]
    return (
        _described(stat.Panel(), title, description)
        .span(3)
        .height(4)
        .unit(unit)
        .no_value(absent)
        # An instant query, or a figure that has gone would still show its last value.
        .with_target(_query(expression, "A").instant())
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
        .color_mode(BigValueColorMode.VALUE)
        .graph_mode(BigValueGraphMode.NONE)
    )


def graph(title: str, description: str, unit: str, lines: Mapping[str, str]) -> timeseries.Panel:
    """`lines` maps each legend to its expression."""
    panel = _described(timeseries.Panel(), title, description).unit(unit).min(0)
    if unit == "percentunit":
        panel.axis_soft_max(0.01)  # so that a share that stays at 0 has a sensible axis
    for letter, (legend, expression) in zip(ascii_uppercase, lines.items(), strict=False):
        panel.with_target(_query(expression, letter).range().legend_format(legend))
    tooltip = common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI)
    return panel.legend(common.VizLegendOptions().show_legend(True)).tooltip(tooltip)


def distribution(title: str, description: str, unit: str, buckets: str) -> heatmap.Panel:
    query = _query(buckets, "A").range().format(PromQueryFormat.HEATMAP).legend_format("{{le}}")
    return (
        _described(heatmap.Panel(), title, description)
        .unit(unit)
        .with_target(query)
        .max_data_points(100)
        .calculate(False)
        .color(heatmap.HeatmapColorOptions().scheme("Oranges").steps(64).exponent(0.5))
    )


def _described(panel: Panel, title: str, description: str) -> Panel:
    return panel.title(title).description(description).datasource(DATA_SOURCE).span(8).height(8)


def _query(expression: str, letter: str) -> prometheus.Dataquery:
    def narrow(selector: re.Match[str]) -> str:
        matchers = filter(None, ['application="$application"', selector[2]])
        return f"{selector[1]}{{{', '.join(matchers)}}}"

    narrowed = re.sub(r"\b((?:sre|process)_\w+)(?:\{(.*?)\})?", narrow, expression)
    return prometheus.Dataquery().datasource(DATA_SOURCE).ref_id(letter).expr(narrowed)
