// What the model can and cannot do, and the signs that it knows.

import { $, counted, element, sentence } from "./dom.js";

const plain = (text) => text.toLowerCase().replace(/[-_\s]+/g, " ").trim();

export function showModel(model) {
  $("direction").textContent = model.direction;
  $("limits").textContent = `Model ${model.name}: ${model.limits}.`;
  $("limits").hidden = false;
  $("summary").textContent = model.summary;
  $("model-limits").textContent = sentence(model.limits);
  $("terms").textContent = model.terms;
  $("upload-limits").textContent = `Up to ${model.max_megabytes} MB and ${counted(model.max_minutes, "minute")}.`;
  $("vocabulary").hidden = !model.signs.length;

  function search() {
    const query = plain($("search").value);
    const found = model.signs.filter((sign) => plain(sign).includes(query));
    $("signs").replaceChildren(...found.map((sign) => element("li", sign)));
    const all = counted(model.signs.length, "sign");
    $("sign-count").textContent = query ? `${found.length || "None"} of ${all}` : all;
  }
  $("search").oninput = search;
  search();
}
