// A play is listed by cuts that may be some frames out. Its exact edges are found when it is shown.

import { get } from "./common.js";

const clips = new Map(); // by the address of the thumbnail, which names the listed frames

// Every listing of an untrimmed play gets the same clip, so that they all learn its edges.
export function shareClip(play) {
  if (!play.id || play.is_trimmed) return play;
  const clip = clips.get(play.thumbnail) ?? {};
  play.clip = Object.assign(clip, play.clip, clip.exact);
  clips.set(play.thumbnail, clip);
  return play;
}

export async function exactClip({ id, is_trimmed, clip }) {
  if (id && !is_trimmed && !clip.exact) {
    clip.exact = await get(`api/plays/${id}/edges`);
    Object.assign(clip, clip.exact);
    document.dispatchEvent(new Event("edges"));
  }
  return clip;
}
