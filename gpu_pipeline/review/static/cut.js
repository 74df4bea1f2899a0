// What is shown of the cut list: its rows, its running length, and the chosen clip's edges.

import { button, byId, counted, element, formatExactTime, formatTime } from "./common.js";
import { lengthOf } from "./list.js";

let rows = [];
let actions, dragged;

export const setUpCut = (given) => (actions = given);

export function drawCut(cut) {
  rows = cut;
  const total_s = cut.reduce((sum, row) => sum + lengthOf(row), 0);
  const summary = `${counted(cut.length, "clip")} · ${formatExactTime(Math.round(10 * total_s) / 10).slice(0, -2)}`;
  byId("cut-length").textContent = byId("cut-summary").textContent = summary;
  byId("cut-hint").textContent = cut.length
    ? "Drag a row to move it, or press Shift with ↑ or ↓."
    : "Plays that you keep gather here.";
  byId("cut").replaceChildren(...cut.map(drawRow));
}

export function markChosenRow(isChosen) {
  [...byId("cut").children].forEach((item, index) => (item.ariaSelected = isChosen(rows[index])));
}

export function drawTrim({ clip, is_edited }) {
  for (const edge of ["in", "out"]) byId(`${edge}-time`).textContent = formatExactTime(clip[edge] / clip.rate);
  byId("reset").disabled = !is_edited;
}

function drawRow(row, index) {
  const start = formatTime(row.clip.in / row.clip.rate);
  const item = element("li", "",
    element("span", "rank", index + 1),
    element("div", "",
      element("div", "name", row.title ?? row.game),
      element("div", "where", row.title ? `${start} · ${row.game}` : start)),
    element("span", row.is_trimmed ? "trimmed" : "quiet", `${lengthOf(row).toFixed(1)} s`),
    button("✕", "Take out of the cut list", (event) => {
      event.stopPropagation();
      if (event.detail < 2) actions.remove(row); // a second click would meet the next row
    }));
  return Object.assign(item, {
    role: "option",
    draggable: true,
    onclick: () => actions.choose(row),
    ondragstart: (event) => {
      dragged = { row, index };
      event.dataTransfer.setData("text/plain", row.title ?? row.game);
    },
    ondragend: () => (dragged = null),
    ondragover: (event) => {
      if (!dragged || dragged.index === index) return;
      event.preventDefault();
      item.className = index < dragged.index ? "before" : "after";
    },
    ondragleave: () => (item.className = ""),
    ondrop: (event) => {
      event.preventDefault();
      actions.moveTo(dragged.row, index);
    },
  });
}
