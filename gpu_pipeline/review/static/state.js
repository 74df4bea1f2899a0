// What the page shows, and keeping it in step with the server.

import { byId, clamp, counted, get, show, showError } from "./common.js";
import { drawCut, drawTrim, markChosenRow } from "./cut.js";
import { shareClip } from "./edges.js";
import { drawFilters, query } from "./filters.js";
import { drawList, markChosen, retryThumbnails } from "./list.js";
import { drawPlay, drawTimeline, drawWeights } from "./panels.js";
import * as player from "./player.js";

const PAGE = 30;
const watched = new Set();
let count = PAGE;
let queue = Promise.resolve();
let walked = "plays"; // the list that the arrow keys move through

// `chosen` is always the play on screen. `choices` counts how often another came there.
export const state = { season: null, listing: null, chosen: null, choices: 0 };

// Actions run one after another, so quick keys are neither lost nor applied out of order.
export function act(action) {
  queue = queue.then(action).then(() => true, showError);
  return queue;
}

// Two rows of the cut list may show one play, and a row may show none.
export const isSame = (a, b) => Boolean(a && b && (a.key && b.key ? a.key === b.key : a.id && a.id === b.id));

export const latest = (play) =>
  [...state.listing.plays, ...state.listing.cut].find((one) => isSame(one, play)) ?? play;

export async function loadSeason() {
  const season = (state.season = await get("api/season"));
  document.title = `${season.name} · Highlights review`;
  byId("archive").textContent = season.name;
  byId("summary").textContent = [
    counted(season.games.length, "game"),
    counted(season.plays, "play"),
    season.growing.length && `${season.growing.length} still being recorded`,
    season.incomplete && `${season.incomplete} partial or failed`,
  ].filter(Boolean).join(" · ");
  drawFilters(season);
}

async function loadListing() {
  const listing = await get("api/plays", { ...query(), count });
  if (listing.revisions.season !== state.season.revision) await loadSeason();
  state.listing = listing;
  [...listing.plays, ...listing.cut].forEach(shareClip);
  drawList(listing.plays, (play) => choose(play, { list: "plays" }));
  drawCut(listing.cut);
  byId("total").textContent = counted(listing.total, "play");
  byId("tally").textContent = `${listing.kept} kept · ${listing.rejected} rejected`
    + (listing.unmatched ? ` · ${counted(listing.unmatched, "vote")} unmatched` : "");
  show(byId("empty"), listing.why_empty);
  byId("more").hidden = !listing.has_more;
  byId("method").value = listing.method;
  byId("undo").disabled = !listing.can_undo;
  byId("scores").hidden = !listing.scored;
}

// The play on screen stays there, listed or not. If it has left the archive, none does.
export async function refresh() {
  await loadListing();
  const { chosen, choices } = state;
  let fresh = chosen && latest(chosen);
  if (chosen && fresh === chosen) fresh = chosen.id && (await described(chosen.id));
  if (choices !== state.choices) return;
  if (fresh) {
    player.update(fresh);
    draw(fresh, { scroll: false });
  } else {
    choose(null);
  }
}

const described = (id) =>
  get(`api/plays/${id}`, query()).then(shareClip, (error) => (error.status === 400 ? null : Promise.reject(error)));

export async function startOver() {
  count = PAGE;
  await loadListing();
  const { plays } = state.listing;
  choose(plays.find((play) => isSame(play, state.chosen)) ?? plays[0], { start: false, list: "plays" });
}

export async function follow() {
  const now = await get("api/revisions");
  if (JSON.stringify(now) !== JSON.stringify(state.listing.revisions)) await act(refresh);
  player.retry().then((isBack) => isBack && retryThumbnails());
}

export function choose(play, { start = true, list = walked } = {}) {
  const isNew = !isSame(play, state.chosen);
  walked = list;
  if (isNew) state.choices += 1;
  draw(play, { scroll: true });
  if (!play) return player.stop();
  watched.add(play.id);
  if (isNew) player.load(play, nextToJudge);
  else player.update(play);
  if (isNew && start) player.startPlaying();
}

export async function chooseById(id) {
  choose(state.listing.plays.find((play) => play.id === id) ?? (await described(id)), { list: "plays" });
}

export function nextToJudge() {
  const open = state.listing.plays.filter((play) => !play.verdict && !play.stars && !isSame(play, state.chosen));
  return open.find((play) => !watched.has(play.id)) ?? open[0];
}

export function showMore() {
  count += PAGE;
  return refresh();
}

export function step(by) {
  const rows = state.listing[walked].length ? state.listing[walked] : state.listing.plays;
  const index = rows.findIndex((play) => isSame(play, state.chosen)) + by;
  if (rows.length) choose(rows[clamp(index, 0, rows.length - 1)]);
  if (index >= rows.length - 1 && rows === state.listing.plays && state.listing.has_more) {
    act(() => state.listing.plays.length > rows.length || showMore());
  }
}

function draw(play, { scroll }) {
  const { season, listing } = state;
  state.chosen = play;
  byId("stage").hidden = byId("why").hidden = !play;
  markChosen(play?.id, { scroll });
  markChosenRow((row) => isSame(row, play));
  const weights = listing.weights.find((one) => one.sport === play?.sport) ?? listing.weights[0];
  if (weights) drawWeights(weights, season.features, listing.stopped);
  if (!play) return;
  drawPlay(play, season);
  drawTrim(play);
  if (play.id) explain(play).catch((error) => state.chosen === play && error.status !== 400 && showError(error));
}

document.addEventListener("edges", () => {
  drawCut(state.listing.cut);
  markChosenRow((row) => isSame(row, state.chosen));
  if (state.chosen) drawTrim(state.chosen);
});

async function explain(play) {
  const [game, details] = await Promise.all([
    get(`api/plays/${play.id}/timeline`, query()),
    play.bits ? null : get(`api/plays/${play.id}`, query()),
  ]);
  if (state.chosen !== play) return;
  if (details) drawPlay({ ...details, ...play }, state.season);
  drawTimeline(game, play.id, (id) => act(() => chooseById(id)));
}
