const axis = { automargin: true, zeroline: false, gridcolor: "#edf0f4", linecolor: "#b8c2cc" };

for (const element of document.querySelectorAll(".chart")) {
  const { title, traces, x, y } = JSON.parse(element.dataset.chart);
  const height = 300 + 16 * new Set(traces.map((trace) => trace.name)).size;
  element.style.height = `${height}px`;
  const layout = {
    font: { family: "system-ui, sans-serif", size: 12, color: "#1d2733" },
    margin: { l: 10, r: 10, t: 24, b: 10 },
    xaxis: { ...axis, ...x },
    yaxis: { ...axis, ...y },
    legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom" },
    hoverlabel: { namelength: -1 },
    // Points of one category stand side by side, unless lines join them.
    scattermode: traces.every((it) => it.mode === "markers") && x.type === "category" ? "group" : "overlay",
    scattergap: 0.4,
  };
  Plotly.newPlot(element, traces, layout, {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    toImageButtonOptions: { format: "svg", filename: title },
  });
}
