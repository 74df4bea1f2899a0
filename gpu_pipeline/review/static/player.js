// The preview, played while the server is still making it. The browser's cache keeps whole ones.

import { byId, show } from "./common.js";

const TYPE = 'video/mp4; codecs="avc1.42E01F, mp4a.40.2"';
const SETTLE_MS = 60; // a held arrow key must not start a preview of every play it passes
const player = byId("player");
let current = new AbortController();

// The clip's edges are in the address so that a new analysis is never shown from the cache.
const address = (play) => `previews/${play.id}?clip=${play.clip_start_s}-${play.clip_end_s}`;
const once = (target, name) => new Promise((done) => target.addEventListener(name, done, { once: true }));

// It is interrupted whenever another play is chosen; real failures are shown by `load`.
export const startPlaying = () => void player.play().catch(() => {});
export const togglePlaying = () => (player.paused ? startPlaying() : player.pause());
export const skip = (seconds) => void (player.currentTime += seconds);

export function stop() {
  current.abort();
  player.pause();
}

// Once this play has arrived, the one that `upcoming` names is fetched into the cache.
export async function load(play, upcoming) {
  stop();
  const { signal } = (current = new AbortController());
  const media = new MediaSource();
  show(byId("player-message"), null);
  URL.revokeObjectURL(player.src);
  Object.assign(player, { poster: `thumbnails/${play.id}`, src: URL.createObjectURL(media) });
  try {
    await Promise.all([once(media, "sourceopen"), new Promise((done) => setTimeout(done, SETTLE_MS))]);
    const response = await fetch(address(play), { signal });
    if (!response.ok) throw new Error((await response.json()).error);
    if (!MediaSource.isTypeSupported(TYPE)) throw new Error("This browser cannot play H.264 and AAC.");
    await pour(response.body.getReader(), media, play.clip_end_s - play.clip_start_s);
  } catch (error) {
    if (!signal.aborted) show(byId("player-message"), `No preview. ${error.message}`);
    return;
  }
  const next = upcoming();
  if (next) fetch(address(next), { signal }).then((response) => response.blob()).catch(() => {});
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
