"use strict";
{
  const form = document.querySelector("form.job");
  const times = form.querySelector("#times");
  const timing = ["schedule", "timezone", "delay", "starts_at", "ends_at"];

  function showOptions() {
    for (const option of form.querySelectorAll("[data-kinds]")) {
      option.hidden = !option.dataset.kinds.split(" ").includes(form.elements.kind.value);
    }
  }
  form.elements.kind.addEventListener("change", showOptions);
  showOptions();

  let timer, request;
  async function showTimes() {
    const url = new URL(times.dataset.url, location);
    for (const name of timing) url.searchParams.set(name, form.elements[name].value);
    request?.abort(); // a slow answer must not replace a newer one
    request = new AbortController();
    const answer = await fetch(url, { redirect: "manual", signal: request.signal }).catch(() => null);
    if (answer?.ok) times.innerHTML = await answer.text();
  }
  form.addEventListener("input", (event) => {
    if (!timing.includes(event.target.name)) return;
    clearTimeout(timer);
    timer = setTimeout(showTimes, 400);
  });
}
