"use strict";
{
  // The forecast has a page of its own. The card shows that page's content, or keeps its link if it cannot be had.
  const card = document.querySelector("[data-forecast]");
  const [waiting, link] = card.children;

  async function load(address) {
    [waiting.hidden, link.hidden] = [false, true];
    card.prepend(waiting, link);
    const answer = await fetch(address, { redirect: "manual" }).catch(() => null);
    const page = answer?.ok && new DOMParser().parseFromString(await answer.text(), "text/html");
    [waiting.hidden, link.hidden] = [true, false];
    card.replaceChildren(page ? page.querySelector(".forecast") : link);
  }

  card.addEventListener("submit", async (event) => {
    event.preventDefault();
    await load(`${event.target.action}?${new URLSearchParams(new FormData(event.target))}`);
    card.querySelector("[name=cap]")?.focus();
  });
  load(card.dataset.forecast);
}
