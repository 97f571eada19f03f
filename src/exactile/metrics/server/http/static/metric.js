// The metric in view, with all of its chosen series merged: its figures, each with how exact it is, and its charts.
import { address } from "./api.js";
import { drawHeat, drawLines } from "./charts.js";
import { STALE, columnsOf, isStale, plain } from "./figures.js";
import { badge, byId, duration, element, fill, fillLinks, labelText, moment, number, period, say } from "./text.js";
import { DEFAULT_WINDOW, chosenLabels, isZoomed, linkTo } from "./view.js";

const WINDOWS = [60, 300, 900, 3600, 21600, 86400, 604800, 2592000];

export function showTime(view, longest) {
  const chosen = isZoomed(view) ? null : Number(view.window ?? DEFAULT_WINDOW);
  const link = (window) => ({ text: duration(window), href: linkTo({ window, start: null, end: null }), isCurrent: window === chosen });
  fillLinks(byId("windows"), WINDOWS.filter((window) => window <= longest).map(link));
  byId("time").hidden = false;
}

function showPath(view, whole) {
  const step = (text, depth) => ({
    text,
    href: linkTo({ label: view.label.slice(0, depth), by: view.label[depth]?.split(":")[0] ?? view.by, rows: null }),
    isCurrent: depth === view.label.length,
  });
  const labels = chosenLabels(view).map(([key, value], at) => step(labelText(key, value), at + 1));
  fillLinks(byId("path"), [step("all series", 0), ...labels]);
  const asked = whole.end - whole.start;
  const ran = whole.seconds_observed < 0.9 * asked - 1 ? ` · the server ran for ${duration(Math.round(whole.seconds_observed))} of it` : "";
  fill(byId("name"), [whole.name]);
  fill(byId("covers"), [`${number(whole.series)} series${whole.series > 1 ? " merged" : ""} · ${period(whole.start, whole.end)}${ran}`]);
}

function tile(row, { key, title, of, text, trust }, now) {
  const value = of(row);
  const shown = element("dd", "", value === null ? "no data" : text(row));
  shown.title = value === null ? "" : `In full: ${value}`;
  const mark = value === null ? "" : badge(key === "value" && isStale(row, now) ? STALE : trust(row));
  const made = element("div", "", element("dt", "", title, mark), shown);
  made.dataset.figure = key;
  return made;
}

// What the reader should know of the time in view.
function remarks(view, whole, now) {
  const found = [];
  if (isZoomed(view) && whole.start > Number(view.start)) {
    found.push(`The time before ${moment(whole.start, now)} has expired from the history.`);
  } else if (isZoomed(view) && whole.end - whole.start > 2 * (view.end - view.start + 1)) {
    found.push(`The detail of this time has expired, so it is widened to ${duration(whole.end - whole.start)}.`);
  }
  if (isStale(whole, now)) {
    found.push(`${whole.series > 1 ? "One of these series" : "This gauge"} is stale: it was last set at ${moment(whole.stalest, now)}, and keeps that value.`);
  } else if (whole.count === 0) {
    found.push(whole.kind === "distribution" ? "Nothing was observed in this time." : "Not set in this time; it keeps its last value.");
  }
  return found.join(" ");
}

export async function showMetric(view, asked, whole, { step, edges, rows }, now) {
  const columns = columnsOf(whole, view);
  const isDistribution = whole.kind === "distribution";
  showPath(view, whole);
  fill(byId("figures"), columns.map((column) => tile(whole, column, now)));
  say("remarks", remarks(view, whole, now));
  byId("more-charts").hidden = byId("log-choice").hidden = byId("measures").hidden = !isDistribution;
  for (const format of ["csv", "json"]) {
    const each = { ...asked, step, clip: true, format };
    // Merging by the chosen labels puts them in each row.
    byId(`history-${format}`).href = address("export", { ...each, by: chosenLabels(view).filter(([, value]) => value).map(([key]) => key).join() });
    byId(`every-${format}`).href = address("export", each);
  }

  const title = { distribution: "Percentiles", counter: "Rate a second", gauge: "Value" }[whole.kind];
  say("timeline-title", `${title}, a point each ${duration(step)}`);
  // A bucket that has only just begun is left out of a rate, which would always look like a fall.
  const isUnderWay = (row) => row.end > now && row.seconds_observed < Math.min(step, 3);
  const rate = plain("rate", "a second", { tone: "accent", isFilled: true, of: (row) => (isUnderWay(row) ? null : row.rate) });
  const lines = whole.kind === "counter" ? [rate] : columns.filter(({ tone }) => tone);
  const drawing = [drawLines("timeline", rows, lines, { isLogarithmic: isDistribution && view.log !== null })];
  if (isDistribution) {
    const tones = ["good", "accent", "p99", "p999"];
    const shares = columns.filter(({ isShare }) => isShare).map((share, at) => ({ ...share, tone: tones[at % tones.length] }));
    byId("share-box").hidden = !shares.length;
    say("share-title", `Percentage ${shares.map(({ title }) => title).join(", ")}`);
    drawing.push(drawHeat("heat", rows, edges), drawLines("rate", rows, [rate]), shares.length && drawLines("share", rows, shares, { fromZero: false }));
  }
  await Promise.all(drawing);
}
