// The metric broken down by one label, worst first. A row's link drills down into it.
import { address } from "./api.js";
import { STALE, isStale } from "./figures.js";
import { aligned, badge, byId, element, fill, fillByKey, fillLinks, number, say } from "./text.js";
import { chosenLabels, linkTo } from "./view.js";

export const FIRST_ROWS = 25;
// Labels that say what was asked of a service, which is the first thing to know about a slow one.
const TELLING = ["route", "http.route", "span", "endpoint", "path", "handler", "operation"];

// A low share is bad, and so is a high value of anything else.
const worstFirst = ({ key, isShare }) => (isShare ? key : `-${key}`);

// The labels on offer, and the one and the order to use where the view names none that applies.
export function breakdownOf(view, metric, columns) {
  const chosen = chosenLabels(view).map(([key]) => key);
  const labels = Object.keys(metric.labels).filter((key) => !chosen.includes(key) && (key !== "overflow" || metric.labels[key] > 1));
  const weight = (key) => metric.labels[key] * (metric.labels[key] > 1 && TELLING.includes(key) ? 1e6 : 1);
  const by = labels.includes(view.by) ? view.by : ([...labels].sort((a, b) => weight(b) - weight(a))[0] ?? null);
  const isKnown = ["labels", ...columns.map(({ key }) => key)].includes(view.sort?.replace(/^-/, ""));
  return { labels, by, sort: isKnown ? view.sort : worstFirst(columns.find(({ isHeadline }) => isHeadline)) };
}

function showColumns(columns, { by, sort }) {
  const make = () => element("th", "", element("a"));
  fillByKey(byId("columns"), [{ key: "labels", title: by, isShare: true }, ...columns], ({ key }) => key, make, (cell, column) => {
    const isSorted = sort.replace(/^-/, "") === column.key;
    const reversed = sort.startsWith("-") ? column.key : `-${column.key}`;
    cell.scope = "col";
    cell.ariaSort = isSorted ? (sort.startsWith("-") ? "descending" : "ascending") : null;
    cell.className = column.isMinor && !isSorted ? "minor" : "";
    cell.firstChild.href = linkTo({ sort: isSorted ? reversed : worstFirst(column) });
    fill(cell.firstChild, [column.title]);
  });
}

function cell(row, column, print, largest) {
  const value = column.of(row);
  const made = element("td", column.isMinor && largest === undefined ? "minor" : "");
  if (value === null) return Object.assign(made, { textContent: "–" });
  const trust = column.trust(row);
  made.append(trust.tone === "good" ? "" : "≈", column.isShare ? column.text(row) : print(value));
  made.title = `${value} (${trust.text})`;
  if (largest > 0) made.style.setProperty("--share", `${(100 * barLength(row, column)) / largest}%`);
  return made;
}

// A long route wraps before a slash, where it can.
const breakable = (text) => text.split(/(?=\/)/).flatMap((part) => [part, element("wbr")]);

const barLength = (row, column) => (column.isShare ? 100 - (column.of(row) ?? 100) : Math.abs(column.of(row)) || 0);

export function showTable(view, asked, breakdown, columns, rows, now) {
  const { labels, by, sort } = breakdown;
  byId("breakdown").hidden = by === null;
  if (by === null) return;
  fillLinks(byId("by"), labels.map((key) => ({ text: key, href: linkTo({ by: key, rows: null }), isCurrent: key === by })));
  const named = [...chosenLabels(view).filter(([, value]) => value).map(([key]) => key), by].join();
  for (const format of ["csv", "json"]) byId(`table-${format}`).href = address("summary", { ...asked, by: named, sort, format });
  showColumns(columns, breakdown);

  const sorted = columns.find(({ key }) => key === sort.replace(/^-/, ""));
  const largest = sorted && Math.max(...rows.map((row) => barLength(row, sorted)));
  const printers = columns.map((column) => aligned(rows.map(column.of), column === sorted ? 5 : 3));
  const isOverflow = (row) => !(by in row.labels) && "overflow" in row.labels;
  const labelOf = (row) => (isOverflow(row) ? "overflow:true" : `${by}:${row.labels[by] ?? ""}`);
  const make = (row) => element("tr", "", element("th", "", element("a")));
  fillByKey(byId("rows"), rows, labelOf, make, (made, row) => {
    const [heading, ...old] = made.children;
    heading.scope = "row";
    const name = row.labels[by] ?? (isOverflow(row) ? "(overflow)" : "(none)");
    fill(heading.firstChild, [...breakable(name), ...(isStale(row, now) ? [" ", badge(STALE)] : [])]);
    heading.firstChild.href = linkTo({ label: [...view.label, labelOf(row)], by: null, rows: null });
    const cells = columns.map((column, at) => cell(row, column, printers[at], column === sorted ? largest : undefined));
    if (old.length === cells.length && cells.every((one, at) => one.isEqualNode(old[at]))) return;
    for (const one of old) one.remove();
    made.append(...cells);
  });
  const isCut = rows.length < rows.total;
  const rough = rows.some((row) => row.relative_error || row.sampled) ? " ≈ marks a figure that is not exact." : "";
  say("rows-note", `${isCut ? `${number(rows.length)} of ` : ""}${number(rows.total)} row${rows.total === 1 ? "" : "s"}.${rough}`);
  byId("more").hidden = !isCut;
  byId("more").href = linkTo({ rows: 4 * rows.length });
}
