// The charts. Plotly reads tags in its text, so it is given numbers and our own words only.
import { byId, number } from "./text.js";

// A click zooms in by this much.
const CLICK_ZOOM = 6;
// On a touch screen a drag must scroll the page.
const canDrag = matchMedia("(pointer: fine)").matches;

const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const date = (seconds) => new Date(seconds * 1000);
const middle = (row) => date((row.start + row.end) / 2);
// Plotly gives times as text, in the local zone.
const secondsOf = (text) => new Date(text.includes(" ") ? text.replace(" ", "T") : `${text}T00:00`).getTime() / 1000;

// What each chart shows. Drawing is most of the page's work, so the same is not drawn twice.
const drawn = new Map();
let zoom;
let isDragging = false;
export const onZoom = (handler) => (zoom = handler);
export const endDrag = () => (isDragging = false);
addEventListener("pointerdown", ({ target }) => (isDragging = Boolean(target.closest?.(".chart"))), true);
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, endDrag, true);

function listen(chart) {
  chart.on("plotly_relayout", (change) => {
    drawn.delete(chart);
    const ends = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
    if (ends.every(Boolean)) zoom(...ends.map(secondsOf));
  });
  chart.on("plotly_click", ({ points: [{ x }] }) => {
    const half = chart.dataset.seconds / CLICK_ZOOM / 2;
    const at = x instanceof Date ? x.getTime() / 1000 : secondsOf(x);
    zoom(at - half, at + half);
  });
}

// Grey bands where the server wasn't running.
function absences(rows) {
  const bands = [];
  for (const row of rows.slice(0, -1).filter((one) => one.seconds_observed === 0 && !one.count)) {
    if (bands.at(-1)?.end === row.start) bands.at(-1).end = row.end;
    else bands.push({ start: row.start, end: row.end });
  }
  const look = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: color("page"), line: { width: 0 } };
  const isWide = ({ start, end }) => end - start > (rows.at(-1).end - rows[0].start) / 3;
  return bands.map((band) => ({ ...look, x0: date(band.start), x1: date(band.end), label: { text: isWide(band) ? "server not running" : "" } }));
}

async function draw(id, rows, traces, { yaxis, ...layout }) {
  const chart = byId(id);
  // Drawing again would end the drag.
  if (isDragging) return;
  const [start, end] = rows.length ? [rows[0].start, rows.at(-1).end] : [0, 1];
  const axis = { gridcolor: color("line"), linecolor: color("line"), zeroline: false };
  const tickformat = end - start <= 600 ? "%H:%M:%S" : end - start <= 90_000 ? "%H:%M" : end - start <= 500_000 ? "%a %H:%M" : "%b %-d";
  chart.dataset.seconds = end - start;
  const fullLayout = {
    margin: { l: 48, r: 12, t: traces.length > 1 ? 26 : 8, b: 24 },
    height: chart.clientHeight,
    width: chart.clientWidth,
    paper_bgcolor: color("card"),
    plot_bgcolor: color("card"),
    font: { family: "system-ui, sans-serif", size: 12, color: color("soft") },
    hoverlabel: { bgcolor: color("card"), bordercolor: color("line"), font: { color: color("text") } },
    showlegend: traces.length > 1,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", uirevision: true },
    dragmode: canDrag && "zoom",
    shapes: absences(rows),
    xaxis: {
      ...axis,
      type: "date",
      range: [date(start), date(end)],
      visible: rows.length > 0,
      showgrid: false,
      spikecolor: color("soft"),
      spikethickness: 1,
      tickformat,
      hoverformat: "%b %-d %H:%M:%S",
      tickangle: 0,
      nticks: Math.max(3, Math.floor(chart.clientWidth / 100)),
    },
    yaxis: { ...axis, fixedrange: true, automargin: true, exponentformat: "SI", ...yaxis },
    ...layout,
  };
  const picture = JSON.stringify([traces, fullLayout]);
  if (drawn.get(chart) === picture) return;
  drawn.delete(chart);
  await Plotly.react(chart, traces, fullLayout, { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false });
  drawn.set(chart, picture);
  if (!chart.dataset.isHeard) listen(chart);
  chart.dataset.isHeard = true;
}

// `lines` are figures, as in figures.js. A null is a gap, and markers keep a lone point visible.
export function drawLines(id, rows, lines, { isLogarithmic = false, fromZero = true } = {}) {
  const traces = lines.map(({ key, title, of, tone, inWords, isHeadline, isFilled }) => {
    const y = rows.map((row) => (typeof of(row) === "number" ? of(row) : null));
    const isLone = (at) => (y[at - 1] ?? null) === null && (y[at + 1] ?? null) === null;
    return {
      x: rows.map(middle),
      y,
      name: title,
      // Plotly makes a CSS selector of it, in which the point of p99.5 would be an error.
      uid: key.replace(/\W/g, "_"),
      mode: "lines+markers",
      // In a short bucket p99.9 is all but the max, so it waits in the legend.
      visible: key === "p999" && !isHeadline ? "legendonly" : true,
      line: { color: color(tone), width: ["max", "min"].includes(key) ? 1 : 2 },
      marker: { size: y.map((_, at) => (isLone(at) ? 7 : 0)), opacity: 1, line: { width: 0 } },
      text: rows.map((row, at) => (y[at] === null ? "" : inWords(row))),
      hovertemplate: `${title} %{text}<extra></extra>`,
      // Plotly would fill across a gap.
      ...(isFilled && !y.slice(y.findIndex((one) => one !== null), -1).includes(null) && { fill: "tozeroy", fillcolor: `${color(tone)}22` }),
    };
  });
  const yaxis = { type: isLogarithmic ? "log" : "linear", rangemode: fromZero ? "tozero" : "normal", dtick: isLogarithmic ? "D2" : null, minorloglabels: "complete" };
  return draw(id, rows, traces, { hovermode: "x unified", yaxis });
}

// A row for each bin, the lowest holding all that is under its edge. Colour follows the logarithm, so that a few slow values show.
export function drawHeat(id, rows, edges) {
  const counts = edges.map((_, bin) => rows.map((row) => row.counts[bin] + (bin === edges.length - 1 ? row.counts[bin + 1] : 0)));
  const range = (bin) => `${bin ? `over ${number(edges[bin - 1])}, ` : ""}up to ${number(edges[bin])}`;
  const isLogarithmic = edges[0] > 0 && edges.at(-1) - edges.at(-2) > 2 * (edges[1] - edges[0]);
  const [first, second = first + 1] = edges;
  const cells = {
    type: "heatmap",
    x: [...rows.map((row) => date(row.start)), ...rows.slice(-1).map((row) => date(row.end))],
    y: [isLogarithmic ? first * (first / second) : first - (second - first), ...edges],
    z: counts.map((line) => line.map((count) => (count ? Math.log(count) : null))),
    text: counts.map((line, bin) => line.map((count) => `${number(count)} ${range(bin)}`)),
    colorscale: [[0, color("cold")], [0.55, color("mild")], [1, color("hot")]],
    zmin: 0,
    zmax: Math.log(Math.max(2, ...counts.flat())),
    showscale: false,
    hoverongaps: false,
    hovertemplate: "%{x}<br>%{text}<extra></extra>",
  };
  const yaxis = { type: isLogarithmic ? "log" : "linear", minorloglabels: "complete", tickvals: edges.length === 1 ? edges : null, ticks: "", showgrid: false, visible: edges.length > 0 };
  return draw(id, rows, edges.length ? [cells] : [], { hovermode: "closest", yaxis });
}
