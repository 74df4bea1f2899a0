// The page's state, and what each key and click does to it.

import { byId, counted, element, get, post, show } from "./common.js";
import { setUpDownload } from "./download.js";
import { drawList, markChosen } from "./list.js";
import { drawPlay, drawTimeline, drawWeights } from "./panels.js";
import * as player from "./player.js";

const PAGE = 30;
const SKIP_S = 2;
const filters = byId("filters");
const watched = new Set();
let season, listing, chosen, toastTimer;
let count = PAGE;
let queue = Promise.resolve();

// Actions run one after another, so quick keys are neither lost nor applied out of order.
function act(action) {
  queue = queue.then(action).catch((error) => toast(error.message, "error"));
}

function toast(message, kind = "") {
  show(Object.assign(byId("toast"), { className: kind }), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(byId("toast"), null), kind ? 8000 : 1800);
}

function query() {
  const given = [...new FormData(filters)].filter(([, value]) => value);
  return { ...Object.fromEntries(given), user: byId("user").value };
}

async function refresh() {
  listing = await get("api/plays", { ...query(), count });
  drawList(listing.plays, (play) => act(() => choose(play)));
  byId("total").textContent = counted(listing.total, "play");
  byId("tally").textContent = `${listing.kept} kept · ${listing.rejected} rejected`
    + (listing.unmatched ? ` · ${counted(listing.unmatched, "vote")} unmatched` : "");
  show(byId("empty"), listing.why_empty);
  byId("more").hidden = !listing.has_more;
  byId("method").value = listing.method;
  byId("undo").disabled = !listing.can_undo;
  byId("scores").hidden = !listing.scored;
  byId("open-download").disabled = query().only === "rejected" || !listing.total;
}

function choose(play, { start = true } = {}) {
  const isNew = play?.id !== chosen?.id;
  chosen = play;
  byId("stage").hidden = byId("why").hidden = !play;
  markChosen(play?.id);
  const weights = listing.weights.find((one) => one.sport === play?.sport) ?? listing.weights[0];
  if (weights) drawWeights(weights, season.features, listing.stopped);
  if (!play) return player.stop();
  watched.add(play.id);
  drawPlay(play, season.features);
  if (isNew) player.load(play, nextToJudge);
  if (isNew && start) player.startPlaying();
  get(`api/plays/${play.id}/timeline`, query()).then((game) => {
    if (chosen === play) drawTimeline(game, play.id, (id) => act(() => chooseById(id)));
  }, (error) => toast(error.message, "error"));
}

async function chooseById(id) {
  choose(listing.plays.find((play) => play.id === id) ?? (await get(`api/plays/${id}`, query())));
}

function nextToJudge() {
  const open = listing.plays.filter((play) => !play.verdict && !play.stars && play.id !== chosen?.id);
  return open.find((play) => !watched.has(play.id)) ?? open[0];
}

async function showMore() {
  count += PAGE;
  await refresh();
  markChosen(chosen?.id);
}

async function vote(ballot, message) {
  if (!chosen) return;
  await post(`api/plays/${chosen.id}/votes`, query(), ballot);
  toast(message);
  await refresh();
  if (!nextToJudge() && listing.has_more && !query().only) await showMore();
  const next = nextToJudge() ?? listing.plays.find((play) => play.id === chosen.id);
  choose(next ?? listing.plays[0]);
}

const keep = () => vote({ verdict: "keep" }, "Kept");
const reject = () => vote({ verdict: "reject" }, "Rejected. U takes it back.");
const score = (stars) => vote({ stars }, `Scored ${stars} of 5`);

async function undo() {
  const undone = await post("api/undo", query());
  toast(`Undid ${counted(undone.votes, "vote")}`);
  await refresh();
  await (undone.id ? chooseById(undone.id) : choose(listing.plays[0]));
}

async function step(by) {
  const index = listing.plays.findIndex((play) => play.id === chosen?.id) + by;
  if (index === listing.plays.length && listing.has_more) await showMore();
  choose(listing.plays[Math.min(Math.max(index, 0), listing.plays.length - 1)]);
}

async function startOver() {
  count = PAGE;
  await refresh();
  history.replaceState(null, "", `?${new URLSearchParams(query())}`);
  choose(listing.plays[0], { start: false });
}

const KEYS = {
  k: keep,
  x: reject,
  u: undo,
  arrowdown: () => step(1),
  arrowup: () => step(-1),
  arrowleft: () => player.skip(-SKIP_S),
  arrowright: () => player.skip(SKIP_S),
  " ": player.togglePlaying,
  ...Object.fromEntries([1, 2, 3, 4, 5].map((stars) => [stars, () => score(stars)])),
};

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.target.matches("input, select") || byId("download").open || event.altKey) return;
  if (key === " " && event.target.matches("button:focus-visible")) return;
  const action = event.ctrlKey || event.metaKey ? key === "z" && undo : KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) act(action); // a held key must not vote blindly
}

function wireControls() {
  document.addEventListener("keydown", onKey, { capture: true });
  // Give the keys back to the list once a control has been used with the mouse.
  document.addEventListener("click", (event) => event.detail && event.target.closest("main button, header button")?.blur());
  for (const [id, action] of Object.entries({ keep, reject, undo, more: showMore })) {
    byId(id).onclick = () => act(action);
  }
  for (const stars of [1, 2, 3, 4, 5]) {
    const label = `Score ${stars} of 5`;
    const star = Object.assign(element("button", "", "★"), { title: label, ariaLabel: label });
    byId("stars").append(Object.assign(star, { onclick: () => act(() => score(stars)) }));
  }
  filters.onsubmit = (event) => event.preventDefault();
  filters.onchange = byId("view").onchange = byId("user").onchange = (event) => {
    if (event.target.type !== "date") event.target.blur(); // a date changes while it is typed
    act(startOver);
  };
  filters.oninput = (event) => event.target.type === "search" && !event.target.value && act(startOver);
  byId("method").onchange = (event) => {
    const method = event.target.value;
    event.target.blur();
    act(() => post("api/method", query(), { method }).then(startOver));
  };
}

act(async () => {
  season = await get("api/season");
  document.title = `${season.name} · Highlights review`;
  byId("archive").textContent = season.name;
  byId("summary").textContent = `${counted(season.games.length, "game")} · ${counted(season.plays, "play")}`
    + (season.incomplete ? ` · ${season.incomplete} partial or failed` : "");
  byId("games").append(...season.games.map((name) => new Option("", name)));
  byId("users").append(...season.users.map((name) => new Option("", name)));
  filters.elements.sport.append(...season.sports.map((sport) => new Option(sport)));
  for (const label of filters.querySelectorAll("[data-needs]")) label.hidden = !season.has[label.dataset.needs];
  const saved = new URLSearchParams(location.search);
  for (const field of filters.elements) field.value = saved.get(field.name) ?? "";
  byId("user").value = saved.get("user") ?? season.user;
  wireControls();
  setUpDownload(season.formats, query);
  await startOver();
});
