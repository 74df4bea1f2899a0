// The preview, played while the server is still making it. The browser's cache keeps whole ones.
// It holds a window of the game: at first the clip, and then wherever the editor reaches.
// Frames are counted from the start of the game.

import { byId, clamp, formatExactTime, percent, show, sleep, styled } from "./common.js";
import { exactClip } from "./edges.js";

const TYPE = 'video/mp4; codecs="avc1.42E01F, mp4a.40.2"';
const SETTLE_MS = 60; // a held arrow key must not start a preview of every play it passes
const REACH_S = { before: 2, after: 10, most: 300 };
const MARGIN_S = 8; // of the game, on the seek bar at each side of the clip
const video = byId("player");
let current = new AbortController();
let clip, first, end, bar;
let isDragging = false;
let openAgain = null; // if the server has refused the preview

const framesIn = (seconds) => Math.round(seconds * clip.rate);
const address = (of, from, to) => `previews/${of.game_id}/${from}-${to}?v=${of.version}`;
const once = (target, name) => new Promise((done) => target.addEventListener(name, done, { once: true }));

export const frame = () => Math.min(first + Math.floor(video.currentTime * clip.rate + 0.01), end - 1);

// It is interrupted whenever another play is chosen; real failures are shown by `open`.
export const startPlaying = () => void video.play().catch(() => {});

export function togglePlaying() {
  if (video.ended) playClip();
  else if (video.paused) startPlaying();
  else showFrame(frame());
}

export function playClip() {
  if (first === clip.in && end === clip.out) goTo(clip.in);
  else open(clip.in, clip.out);
  startPlaying();
}

export function showFrame(target) {
  video.pause();
  goTo(target);
}

export const stepFrames = (count) => showFrame(frame() + count);
export const skip = (seconds) => goTo(frame() + framesIn(seconds));

export function stop() {
  current.abort();
  video.pause();
  openAgain = null;
}

// Once this play has arrived, the one that `upcoming` names is fetched into the cache.
export async function load(play, upcoming = () => null) {
  clip = play.clip;
  video.poster = play.thumbnail;
  const opened = open(clip.in, clip.out, play);
  const { signal } = current;
  const next = (await opened) && upcoming();
  if (next) fetchAhead(next, signal).catch(() => {});
}

async function fetchAhead(play, signal) {
  const exact = await exactClip(play);
  await (await fetch(address(exact, exact.in, exact.out), { signal })).blob();
}

// A trim leaves the picture where it is. A new analysis, or a reset, shows the new clip.
export function update(play) {
  const hasMoved = play.clip.in !== clip.in || play.clip.out !== clip.out;
  if (play.clip.version !== clip.version || (hasMoved && !play.is_trimmed)) return void load(play);
  clip = play.clip;
  draw();
}

// Says whether a preview that had failed can now be had.
export async function retry() {
  if (!openAgain) return false;
  const { signal } = current;
  const answer = await fetch(address(clip, first, end), { signal }).catch(() => null);
  answer?.body.cancel();
  return Boolean(answer?.ok) && !signal.aborted && openAgain();
}

function goTo(wanted) {
  const target = clamp(wanted, 0, clip.frames - 1);
  if (target < first || target >= end) {
    const wasPlaying = !video.paused;
    const to = clamp(clip.out, target + framesIn(REACH_S.after), target + framesIn(REACH_S.most));
    video.removeAttribute("poster");
    open(Math.max(0, target - framesIn(REACH_S.before)), Math.min(to, clip.frames));
    if (wasPlaying) startPlaying();
  }
  video.currentTime = (target - first + 0.5) / clip.rate; // mid-frame, clear of any rounding
  draw();
}

// With `play`, the window moves to its exact edges.
async function open(from, to, play = null) {
  stop();
  const { signal } = (current = new AbortController());
  const media = new MediaSource();
  [first, end] = [from, to];
  show(byId("player-message"), null);
  URL.revokeObjectURL(video.src);
  video.src = URL.createObjectURL(media);
  video.currentTime = 0;
  draw();
  try {
    await Promise.all([once(media, "sourceopen"), sleep(SETTLE_MS)]);
    if (!MediaSource.isTypeSupported(TYPE)) throw new Error("This browser cannot play H.264 and AAC.");
    signal.throwIfAborted();
    if (play) {
      const exact = await exactClip(play);
      signal.throwIfAborted();
      [first, end] = [exact.in, exact.out];
    }
    const response = await fetch(address(clip, first, end), { signal });
    if (!response.ok) throw Object.assign(new Error((await response.json()).error), { status: response.status });
    await pour(response.body.getReader(), media, (end - first) / clip.rate);
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    if (error.status) openAgain = () => open(from, to, play);
    show(byId("player-message"), `No preview. ${error.message}`);
    return false;
  }
}

async function pour(reader, media, length_s) {
  const buffer = media.addSourceBuffer(TYPE);
  media.duration = length_s;
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    buffer.appendBuffer(part.value);
    await once(buffer, "updateend");
  }
  media.endOfStream();
}

function draw() {
  if (!clip) return;
  if (!isDragging) {
    const from = Math.max(0, Math.min(first, clip.in - framesIn(MARGIN_S)));
    bar = { from, frames: Math.min(clip.frames, Math.max(end, clip.out + framesIn(MARGIN_S))) - from };
  }
  const place = (at) => percent((at - bar.from) / bar.frames);
  styled(byId("seek-clip"), { left: place(clip.in), width: percent((clip.out - clip.in) / bar.frames) });
  styled(byId("playhead"), { left: place(frame()) });
  byId("time").textContent = formatExactTime(frame() / clip.rate);
  byId("play").textContent = video.paused ? "Play" : "Pause";
}

function scrub(event) {
  const box = byId("seek").getBoundingClientRect();
  goTo(bar.from + Math.floor(bar.frames * clamp((event.clientX - box.left) / box.width, 0, 1)));
}

// The browser's own controls would keep the keys to themselves, and cannot leave the clip.
for (const name of ["timeupdate", "play", "pause"]) video.addEventListener(name, draw);
video.onclick = byId("play").onclick = togglePlaying;
byId("back").onclick = () => stepFrames(-1);
byId("forward").onclick = () => stepFrames(1);
byId("play-clip").onclick = playClip;
byId("mute").onclick = () => (byId("mute").ariaPressed = video.muted = !video.muted);
byId("fullscreen").onclick = () => byId("screen").requestFullscreen();
byId("seek").onpointerdown = (event) => {
  isDragging = true;
  byId("seek").setPointerCapture(event.pointerId);
  scrub(event);
};
byId("seek").onpointermove = (event) => isDragging && scrub(event);
byId("seek").onlostpointercapture = () => (isDragging = false);
