"use strict";
{
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  const onClick = (selector, handle) =>
    document.addEventListener("click", (event) => {
      const target = event.target.closest(selector);
      if (target) handle(target);
    });

  onClick(".menu-button", (button) => {
    button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") !== "true");
  });

  // An offer that is declined stays away in this browser.
  onClick(".offer [type=button]", ({ form }) => {
    form.hidden = true;
    localStorage.setItem(form.id, "declined");
  });
  for (const offer of all(".offer")) offer.hidden = Boolean(localStorage.getItem(offer.id));

  // In a low window the sidebar scrolls.
  for (const link of all("#menu nav [aria-current]")) {
    const nav = link.closest("nav");
    nav.scrollTop = link.offsetTop + 2 * link.offsetHeight - nav.offsetTop - nav.clientHeight;
  }

  // A drop-down closes on Escape, and when a click or the focus goes elsewhere.
  for (const type of ["click", "keyup"]) {
    document.addEventListener(type, (event) => {
      for (const menu of all(".dropdown[open]")) menu.open = menu.contains(event.target);
    });
  }
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    for (const menu of all(".dropdown[open]")) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });

  onClick(".copyable button", async (button) => {
    const code = button.parentElement.querySelector("code");
    getSelection().selectAllChildren(code);
    // Browsers offer the clipboard only on https and on loopback.
    if (navigator.clipboard) await navigator.clipboard.writeText(code.textContent);
    else if (!document.execCommand("copy")) return;
    button.dataset.label ??= button.textContent;
    button.textContent = button.dataset.copied;
    setTimeout(() => (button.textContent = button.dataset.label), 2000);
  });

  // A button over a column of days, or over all of them: tick them, or clear them if all are ticked.
  onClick("[data-flip]", (button) => {
    const column = button.dataset.flip;
    const boxes = all("input", button.closest(".days")).filter((_, i) => column === "all" || (i % 7) + 1 === +column);
    const tick = !boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = tick;
  });

  // So that what such a form's fields say is what the screen shows.
  for (const form of all("form[data-submit-on-change]")) form.addEventListener("change", () => form.requestSubmit());

  // The server sends nothing until the whole file is written.
  onClick(".downloads a", (link) => {
    link.closest("details").open = false;
    link.closest("details").querySelector("summary").focus();
    for (const notice of all("#preparing")) notice.hidden = false;
  });

  // The server takes only small form fields, but large files.
  for (const box of all("textarea[data-as-file]")) {
    box.form.addEventListener("formdata", ({ formData }) => {
      if (box.value.length > 500_000) formData.set(box.name, new Blob([box.value]), "pasted.txt");
    });
  }

  // Null when the server cannot be reached. A redirect would lead to the login page.
  const get = (address, signal) => fetch(address, { redirect: "manual", signal }).catch(() => null);
  const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

  async function follow(task) {
    for (let live = true; live; ) {
      await pause(1);
      if (document.hidden) continue;
      const answer = await get(task.dataset.poll);
      if (!answer || answer.status >= 500) {
        await pause(5); // the server may be restarting
        continue;
      }
      if (!answer.ok) {
        // Anything but 404 means that the user was logged out or lost a permission.
        const words = task.querySelector(answer.status === 404 ? ".gone" : ".unknown");
        return task.replaceChildren(words.content);
      }
      const state = await answer.json();
      task.querySelector(".task-state").innerHTML = state.html;
      live = state.live;
    }
    task.querySelector("form")?.remove();
    if ("reload" in task.dataset && !editedForms().length) location.reload();
  }
  all("[data-poll]").forEach(follow);

  async function getForecast(address) {
    const answer = await get(address);
    const text = answer?.ok && (await answer.text().catch(() => null));
    return text ? new DOMParser().parseFromString(text, "text/html").querySelector(".forecast") : null;
  }

  // The forecast has a page of its own. The card shows that page's content, or keeps its link if it cannot be had.
  function embedForecast(card) {
    const [waiting, link] = card.children;

    async function load(address) {
      [waiting.hidden, link.hidden] = [false, true];
      card.prepend(waiting, link);
      const forecast = await getForecast(address);
      [waiting.hidden, link.hidden] = [true, false];
      card.replaceChildren(forecast ?? link);
    }

    card.addEventListener("submit", async (event) => {
      event.preventDefault();
      await load(`${event.target.action}?${new URLSearchParams(new FormData(event.target))}`);
      card.querySelector("[name=cap]")?.focus();
    });
    load(card.dataset.forecast);
  }
  all("[data-forecast]").forEach(embedForecast);

  // The form shows the options of the chosen kind, and the next times of the schedule as it is typed.
  function assistJobForm(form) {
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
      const answer = await get(url, request.signal);
      if (answer?.ok) times.innerHTML = await answer.text();
    }
    form.addEventListener("input", (event) => {
      if (!timing.includes(event.target.name)) return;
      clearTimeout(timer);
      timer = setTimeout(showTimes, 400);
    });
  }
  all("form.job").forEach(assistJobForm);

  // On a phone these tables lose their headings, and each cell shows its own.
  const STACKED_LISTS = ".model-product, .model-run, .model-job, .model-task, .model-user, .model-group";
  for (const table of all(`.stacked, :is(${STACKED_LISTS}) #result_list`)) {
    const labels = all("thead th", table).map((heading) => heading.textContent.trim());
    for (const cell of all("tbody td", table)) cell.dataset.label = labels[cell.cellIndex];
    table.classList.add("stacked");
  }

  for (const box of all("#action-toggle")) box.parentElement.dataset.label = box.form.dataset.selectAll;

  // A table that scrolls sideways must be reachable by keyboard.
  const resized = new ResizeObserver((entries) => {
    for (const { target } of entries) if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
  });
  for (const box of all(".scroll, .results")) resized.observe(box);
}
