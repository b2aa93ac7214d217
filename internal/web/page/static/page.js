// The page works without this. It adds the copy buttons, and refreshes the view in place.
"use strict";

const refreshEvery = 10_000;
const refreshTimeout = 40_000;

document.documentElement.classList.add("scripted");

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("button.copy")) return;
  target.textContent = (await copy(target.previousElementSibling)) ? "Copied" : "Selected";
  setTimeout(() => (target.textContent = "Copy"), 2000);
});

// Over plain HTTP, browsers offer the clipboard to localhost alone, and so the older way follows.
async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    getSelection().selectAllChildren(code);
    return document.execCommand("copy");
  }
}

// patch changes only what differs, which keeps the scroll position, the focus,
// a selection, what is typed and what is unfolded.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh) || old.matches("button.copy")) return;
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

// Children are matched by id where they have one, and else by their order.
function patchChildren(old, fresh) {
  const key = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) {
    if (!spare.has(key(node))) spare.set(key(node), []);
    spare.get(key(node)).push(node);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const match = spare.get(key(node))?.shift();
    if (match) patch(match, node);
    return match ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  // Elements stay where they are if they can: moving one loses its focus and the scroll anchor.
  const kept = [...old.children];
  let next = null;
  for (const node of wanted.reverse()) {
    if (node === kept.at(-1)) kept.pop();
    else if (node.parentNode !== old || node.nextSibling !== next) {
      if (kept.includes(node)) kept.splice(kept.indexOf(node), 1);
      old.insertBefore(node, next);
    }
    next = node;
  }
}

// Refreshes take turns, so that a late answer never replaces a newer one.
let latest = Promise.resolve();
const refresh = () => (latest = latest.then(load));

// load says so if it fails, as an old view must not pass for a current one.
async function load() {
  const outdated = document.getElementById("outdated");
  try {
    // The origin leaves out a user and password in the address, which fetch would refuse.
    const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(refreshTimeout) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.status >= 500 || !fresh.getElementById("as-of")) throw new Error(response.statusText);
    for (const part of ["main", "#as-of"]) patch(document.querySelector(part), fresh.querySelector(part));
    document.title = fresh.title;
    outdated.hidden = true;
  } catch {
    if (!outdated.hidden) return;
    outdated.textContent = `The daemon does not answer. This is ${document.getElementById("as-of").textContent}, and may no longer be true.`;
    outdated.hidden = false;
    document.title = "? Out of date · schemalag";
  }
}

(function later() {
  setTimeout(async () => {
    if (!document.hidden) await refresh();
    later();
  }, refreshEvery);
})();
document.addEventListener("visibilitychange", () => document.hidden || refresh());
