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

  // A drop-down closes on Escape, and on a click elsewhere.
  document.addEventListener("click", (event) => {
    for (const menu of all(".dropdown[open]")) menu.open = menu.contains(event.target);
  });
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

  document.addEventListener("submit", (event) => {
    const question = event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });

  const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

  async function follow(task) {
    for (let live = true; live; ) {
      await pause(1);
      if (document.hidden) continue;
      const answer = await fetch(task.dataset.poll, { redirect: "manual" }).catch(() => null);
      if (!answer || answer.status >= 500) {
        await pause(5); // the server may be restarting
        continue;
      }
      if (!answer.ok) return; // logged out, or the task is gone
      const state = await answer.json();
      task.querySelector(".task-state").innerHTML = state.html;
      live = state.live;
    }
    task.querySelector("form")?.remove();
    if ("reload" in task.dataset) location.reload();
  }
  all("[data-poll]").forEach(follow);

  // A table that scrolls sideways must be reachable by keyboard.
  for (const box of all(".scroll, .results")) if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
}
