// Two loops: a light one for the server's state, which alone decides whether the page is connected, and one for the
// metric in view, which asks less often the longer its answers take.
import { NoAnswer, Refusal, ask, forgetHistory, history as askHistory } from "./api.js";
import { onZoom } from "./charts.js";
import { columnsOf, showMetric, showTime } from "./metric.js";
import { showAlerts, showMetrics, showStatus } from "./panels.js";
import { FIRST_ROWS, breakdownOf, showTable } from "./table.js";
import { byId, clockTime, say } from "./text.js";
import { choice, currentView, isZoomed, linkTo, zoomTo } from "./view.js";

const INTERVAL_MS = 1000;
const PATIENCE_MS = 15_000;
const LISTED_METRICS = 100;
const LISTED_ALERTS = 50;

let status = null;
let metrics = [];
let shown = null; // the merged figures that are on the page
let round = new AbortController();
let timer;

const longest = () => Math.max(...status.tiers.map((tier) => tier.span));

function showConnection(isLive) {
  say("connection", isLive ? "Live" : "Disconnected");
  byId("connection").className = `badge ${isLive ? "good" : "bad"}`;
  document.body.classList.toggle("offline", !isLive);
  const age = status ? ` These figures are from ${clockTime(status.time)}.` : "";
  say("offline", !isLive && `The connection to the server is lost.${age} Trying again each second.`);
}

async function listMetrics(signal) {
  const search = byId("search").value;
  const found = await ask("metrics", { search, limit: LISTED_METRICS }, signal);
  if (search === byId("search").value) showMetrics((metrics = found), currentView());
}

async function watchServer() {
  const isFirst = status === null || document.body.classList.contains("offline");
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    status = await ask("status", {}, signal);
    showStatus(status);
    showConnection(true);
  } catch {
    showConnection(false);
    forgetHistory();
    return setTimeout(watchServer, INTERVAL_MS);
  }
  const alerts = ask("alerts", { limit: LISTED_ALERTS }, signal).then((found) => showAlerts(found, status));
  await Promise.allSettled([alerts, listMetrics(signal)]);
  if (isFirst) refresh();
  setTimeout(watchServer, document.hidden ? 10 * INTERVAL_MS : INTERVAL_MS);
}

// A page opened with no metric shows the distribution that has the most series.
function chooseMetric() {
  const weight = (metric) => (metric.kind === "distribution") * 1e9 + metric.series;
  const [first] = [...metrics].sort((a, b) => weight(b) - weight(a));
  if (first) history.replaceState(null, "", linkTo({ name: first.name, kind: first.kind }));
}

async function showView(signal) {
  if (currentView().name === null) chooseMetric();
  const view = currentView();
  if (view.name === null) return;
  showTime(view, longest());
  showMetrics(metrics, view);
  const [metric] = await ask("metrics", { name: view.name, kind: view.kind, label: view.label }, signal);
  const asked = choice({ ...view, kind: metric?.kind ?? view.kind }, longest());
  const [whole] = metric ? await ask("summary", { ...asked, by: "" }, signal) : [];
  if (!whole) throw new Refusal(`No series of ${[view.name, ...view.label].join(" ")} has been seen yet.`);
  const columns = columnsOf(whole);
  const breakdown = breakdownOf(view, metric, columns);
  const [rows, charted] = await Promise.all([
    breakdown.by === null ? null : ask("summary", { ...asked, by: breakdown.by, sort: breakdown.sort, limit: view.rows ?? FIRST_ROWS }, signal),
    askHistory(asked, whole, status, signal),
  ]);
  signal.throwIfAborted();
  byId("metric").hidden = false;
  showTable(view, asked, breakdown, columns, rows);
  showMetric(view, asked, (shown = whole), charted);
}

async function refresh() {
  clearTimeout(timer);
  round.abort();
  const { signal } = (round = new AbortController());
  const began = performance.now();
  let isSettled = false;
  try {
    if (status && !(document.hidden && shown)) await showView(signal);
    say("refusal", "");
    isSettled = shown !== null && !document.hidden && isZoomed(currentView()) && shown.end < status.time;
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Refusal) {
      say("refusal", error.message);
      byId("metric").hidden = true;
    } else if (!(error instanceof NoAnswer)) {
      reportError(error);
    }
  }
  byId("loading").hidden = true;
  byId("metric").ariaBusy = false;
  const took = performance.now() - began;
  if (!isSettled) timer = setTimeout(refresh, Math.max(INTERVAL_MS - took, 2 * took));
}

function viewChanged() {
  const view = currentView();
  for (const name of ["under", "p"]) byId("measures").elements[name].value = view[name] ?? "";
  byId("log").checked = view.log !== null;
  byId("loading").hidden = false;
  byId("metric").ariaBusy = true;
  return refresh();
}

function go(link) {
  if (link !== location.search) history.pushState(null, "", link);
  return viewChanged();
}

function zoom(start, end) {
  go(linkTo(zoomTo(start, end, status.time, longest())));
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const isAlert = link.closest("#firing, #alerts");
  await go(link.getAttribute("href"));
  // The link that was followed may be gone, or far from what it opened.
  if (isAlert || !link.isConnected) byId("name").focus();
});
byId("zoom").addEventListener("click", ({ target }) => {
  if (!shown || !target.dataset.scale) return;
  const view = currentView();
  const [start, end] = isZoomed(view) ? [Number(view.start), Number(view.end) + 1] : [shown.start, Math.min(shown.end, status.time)];
  const middle = (start + end) / 2 + target.dataset.shift * (end - start);
  const half = (target.dataset.scale * (end - start)) / 2;
  zoom(middle - half, middle + half);
});
byId("measures").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [under, p] = ["under", "p"].map((name) => event.target.elements[name].value.trim() || null);
  // A mistake is shown at the form, which stays in view to be corrected.
  const fault = await ask("summary", { name: "", under, p }).then(() => "", (error) => error.message);
  say("measures-fault", fault);
  if (!fault) go(linkTo({ under, p }));
});
byId("log").addEventListener("change", ({ target }) => go(linkTo({ log: target.checked ? 1 : null })));
byId("search").addEventListener("input", () => listMetrics().catch(() => {}));
addEventListener("popstate", viewChanged);
document.addEventListener("visibilitychange", refresh);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
addEventListener("resize", () => {
  clearTimeout(timer);
  timer = setTimeout(refresh, 200);
});
onZoom(zoom);
viewChanged();
watchServer();
