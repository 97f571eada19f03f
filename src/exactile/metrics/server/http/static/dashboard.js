// Two loops: a light one for the server's state, which alone decides whether the page is connected, and one for the
// metric in view, which asks less often the longer its answers take.
import { NoAnswer, Refusal, ask, forgetHistory, history as askHistory } from "./api.js";
import { endDrag, onZoom } from "./charts.js";
import { columnsOf } from "./figures.js";
import { showMetric, showTime } from "./metric.js";
import { showAlerts, showMetrics, showStatus } from "./panels.js";
import { FIRST_ROWS, breakdownOf, showTable } from "./table.js";
import { byId, clockTime, element, moment, say } from "./text.js";
import { choice, currentView, isZoomed, linkTo, zoomTo } from "./view.js";

const INTERVAL_MS = 1000;
const PATIENCE_MS = 15_000;
const LONGEST_QUERY_MS = 120_000;
// The search finds the others.
const LISTED_METRICS = matchMedia("(max-width: 700px)").matches ? 4 : 12;
const LISTED_ALERTS = 50;

let status = null;
let metrics = Object.assign([], { total: 0 });
let shown = null; // the merged figures that are on the page
let shownLink = null; // and the address that they belong to
let round = new AbortController();
let timer;

const longest = () => Math.max(...status.tiers.map((tier) => tier.span));
const oldest = () => Math.min(...status.tiers.map((tier) => tier.oldest));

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

// A page opened with no metric shows the distribution that has the most series, or else the most values.
function chooseMetric() {
  const [first] = metrics;
  if (first) history.replaceState(null, "", linkTo({ name: first.name, kind: first.kind }));
}

async function showView(signal, mayRetry = true) {
  if (currentView().name === null) chooseMetric();
  const view = currentView();
  if (view.name === null) return;
  showTime(view, longest());
  showMetrics(metrics, view);
  if (isZoomed(view) && Number(view.end) < oldest()) {
    throw new Refusal(`This link's time has expired: the history now starts at ${moment(oldest(), status.time)}. Choose a window above.`);
  }
  const [metric] = await ask("metrics", { name: view.name, kind: view.kind, label: view.label }, signal);
  const asked = choice({ ...view, kind: metric?.kind ?? view.kind }, longest());
  const [whole] = metric ? await ask("summary", { ...asked, by: "" }, signal) : [];
  if (!whole) throw new Refusal(`No series of ${[view.name, ...view.label].join(" ")} has been seen yet.`);
  const columns = columnsOf(whole, view);
  const breakdown = breakdownOf(view, metric, columns);
  const [rows, charted] = await Promise.all([
    breakdown.by === null ? null : ask("summary", { ...asked, by: breakdown.by, sort: breakdown.sort, limit: view.rows ?? FIRST_ROWS }, signal),
    askHistory(asked, whole, status, signal),
  ]);
  signal.throwIfAborted();
  // A window may have slid on between the two questions.
  if (mayRetry && charted.rows[0]?.start > whole.start) return showView(signal, false);
  byId("metric").hidden = false;
  [shown, shownLink] = [whole, linkTo({})];
  showTable(view, asked, breakdown, columns, rows, status.time);
  await showMetric(view, asked, whole, charted, status.time);
}

// Figures stay in view only while they belong to this address, and then the page says how old they are.
function showFailure(error) {
  const isSilence = error instanceof NoAnswer;
  const staysInView = isSilence && shownLink === linkTo({});
  if (!isSilence && !(error instanceof Refusal)) reportError(error);
  const age = staysInView ? ` These figures are from ${clockTime(Math.min(shown.end, status.time))}.` : "";
  const cause = isSilence || error instanceof Refusal ? error.message : `This view could not be drawn: ${error.message}`;
  say("refusal", `${cause}${age}`);
  byId("metric").hidden = !staysInView;
  byId("metric").ariaBusy = staysInView;
}

async function refresh() {
  clearTimeout(timer);
  round.abort();
  const { signal } = (round = new AbortController());
  const began = performance.now();
  let isSettled = false;
  try {
    if (status && !(document.hidden && shown)) await showView(AbortSignal.any([signal, AbortSignal.timeout(LONGEST_QUERY_MS)]));
    if (signal.aborted) return;
    say("refusal", "");
    byId("metric").ariaBusy = false;
    isSettled = shown !== null && !document.hidden && isZoomed(currentView()) && shown.end < status.time;
  } catch (error) {
    if (signal.aborted) return;
    showFailure(error);
  }
  byId("loading").hidden = true;
  const took = performance.now() - began;
  if (!isSettled) timer = setTimeout(refresh, Math.max(INTERVAL_MS - took, 2 * took));
}

function viewChanged() {
  const view = currentView();
  for (const name of ["under", "p"]) byId("measures").elements[name].value = view[name] ?? "";
  byId("log").checked = view.log !== null;
  endDrag();
  byId("loading").hidden = false;
  byId("metric").ariaBusy = true;
  return refresh();
}

function go(link) {
  if (link !== location.search) history.pushState(null, "", link);
  return viewChanged();
}

// Zooming in stays within the finest tier that the view has now. A few seconds earlier, only wider buckets would be left.
function zoom(start, end) {
  const isIn = end - start < shown.end - shown.start;
  const tier = status.tiers.find((one) => one.oldest <= Math.max(shown.start, start) + (end - start) / 2);
  const earliest = isIn && tier ? tier.oldest + tier.width + 5 : Math.ceil(status.time - longest());
  go(linkTo(zoomTo(start, end, earliest, Math.max(shown.end, Math.floor(status.time) + 1))));
}

document.addEventListener("click", async (event) => {
  const rowLink = getSelection().isCollapsed && event.target.closest("#rows tr")?.querySelector("a");
  const link = event.target.closest("a[href^='?']") ?? rowLink;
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
  // Going later or wider, as far as the present, follows it again.
  const follows = target.dataset.scale >= 1 && middle + half >= status.time;
  if (follows) go(linkTo({ window: Math.min(Math.round(2 * half), longest()), start: null, end: null }));
  else zoom(middle - half, middle + half);
});
byId("measures").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [under, p] = ["under", "p"].map((name) => event.target.elements[name].value.trim() || null);
  // A mistake is shown at the form, which stays in view to be corrected.
  const comma = /\d,\d/.test(`${under} ${p}`) && "A comma could mean several things: write 1500 or 0.5, and put spaces between numbers.";
  const fault = comma || await ask("summary", { name: "", under, p }).then(() => "", (error) => error.message);
  say("measures-fault", fault);
  if (!fault) go(linkTo({ under, p }));
});
byId("log").addEventListener("change", ({ target }) => go(linkTo({ log: target.checked ? 1 : null })));
byId("search").addEventListener("input", () => listMetrics().catch(() => {}));
byId("search").addEventListener("focus", async () => {
  const names = new Set((await ask("metrics").catch(() => [])).map(({ name }) => name));
  byId("names").replaceChildren(...[...names].map((name) => element("option", "", name)));
});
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
