// The download dialog.

import { byId, post } from "./common.js";

export function setUpDownload(formats, query) {
  const [form, status] = [byId("download-form"), byId("download-status")];
  const fields = form.elements;
  fields.format.append(...formats.map(({ suffix, label }) => new Option(label, suffix)));
  fields.top.onfocus = () => (fields.take.value = "top");
  fields.minutes.onfocus = () => (fields.take.value = "length");
  byId("close-download").onclick = () => byId("download").close();
  byId("open-download").onclick = () => {
    byId("scores").href = `scores.csv?${new URLSearchParams({ user: query().user })}`;
    if (!byId("start-download").disabled) status.textContent = "";
    byId("download").showModal();
  };

  form.onsubmit = async (event) => {
    event.preventDefault();
    const take = fields.take.value;
    byId("start-download").disabled = true;
    status.textContent = "Working… You can close this and go on reviewing.";
    try {
      const made = await post("api/downloads", take === "kept" ? { ...query(), only: "kept" } : query(), {
        suffix: fields.format.value,
        top: take === "kept" ? 0 : fields.top.valueAsNumber,
        length_s: take === "length" ? 60 * fields.minutes.valueAsNumber : null,
      });
      Object.assign(document.createElement("a"), { href: made.address, download: "" }).click();
      status.textContent = made.message;
    } catch (error) {
      status.textContent = error.message;
      if (!byId("download").open) byId("download").showModal();
    }
    byId("start-download").disabled = false;
  };
}
