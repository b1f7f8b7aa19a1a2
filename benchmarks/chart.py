"""The plain programs of a run, as the chart that the README shows."""

from pathlib import Path

from benchmarks.libraries import LIBRARIES
from benchmarks.schedule import Results
from benchmarks.workloads import FIELDS, PROGRAMS

COLOURS = {"compile": "#1f6fb2", "torch": "#b8c4cf"}


def draw(results: Results, path: Path) -> None:
    """Writes nothing unless the run has all of those rows, for tinycuda and both peers."""
    from matplotlib import figure, rc_context

    rows = [*PROGRAMS, *FIELDS]
    if not all(
        row in results.rows and results.figure(row, name)
        for row in rows
        for name in ("tinycuda", *COLOURS)
    ):
        return
    chart = figure.Figure(figsize=(7.5, 6.5), layout="constrained")
    axes = chart.subplots()
    for shift, (name, colour) in zip((-0.2, 0.2), COLOURS.items(), strict=True):
        speedups = [results.figure(row, name) / results.figure(row, "tinycuda") for row in rows]
        places = [place + shift for place in range(len(rows))]
        widths = [speedup - 1 for speedup in speedups]
        bars = axes.barh(
            places, widths, 0.4, left=1, color=colour, label=f"against {LIBRARIES[name].title}"
        )
        axes.bar_label(bars, [f"{speedup:.1f}" for speedup in speedups], padding=2, fontsize=7)
    axes.set_xscale("log")
    axes.set_xticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_title(f"Times as fast: plain tinycuda code on an {results.floors['gpu']}")
    axes.spines[["top", "right"]].set_visible(False)
    chart.legend(loc="outside lower center", ncols=2, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tinycuda"}):
        chart.savefig(path, metadata={"Date": None})
