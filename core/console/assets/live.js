// Keeps a page's data-live element up to date: waits for news, fetches the page
// again, and changes only what differs. The server alone draws cards.
//
// A tab that is out of sight holds no call. One in sight holds one, and slows
// down while news or failures keep coming, so a storm costs little.

const shortestPause = 500;
const longestPause = 5000;
// A request that outlasts the server's wait has lost its connection.
const longestRequest = 60000;
// A button that slid under the pointer is deaf for as long as it takes to notice.
const reactionTime = 700;

const indicator = /** @type {HTMLElement} */ (document.getElementById("live"));
const region = /** @type {HTMLElement} */ (document.querySelector("[data-live]"));

let watch = indicator.dataset.watch;
let request = new AbortController();
let pointer = { x: -1, y: -1 };

class SignedOut extends Error {}

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** @param {string} text @param {string} tone */
function report(text, tone) {
  if (indicator.textContent !== text) indicator.textContent = text;
  indicator.className = `live ${tone}`;
}

/** @param {string} address */
async function get(address) {
  request = new AbortController();
  const signal = AbortSignal.any([request.signal, AbortSignal.timeout(longestRequest)]);
  const response = await fetch(address, { signal, redirect: "manual" });
  if (response.status === 401 || response.type === "opaqueredirect") throw new SignedOut();
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response.text();
}

/**
 * A form's id property is its field of that name, so this reads the attribute.
 * @param {Node} node
 */
const keyOf = (node) => (node instanceof Element && node.getAttribute("id")) || node.nodeName;

/**
 * Makes a node like another. A child that stays is never moved, so it keeps its
 * focus, its selection and its place on the screen.
 * @param {Node} shown @param {Node} fresh
 */
function patch(shown, fresh) {
  if (shown instanceof Element && fresh instanceof Element) copyAttributes(shown, fresh);
  else if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;

  let rest = [...shown.childNodes];
  for (const child of [...fresh.childNodes]) {
    const match = rest.findIndex((candidate) => keyOf(candidate) === keyOf(child));
    if (match < 0) {
      shown.insertBefore(child, rest[0] ?? null);
      continue;
    }
    rest.slice(0, match).forEach((gone) => gone.remove());
    patch(rest[match], child);
    rest = rest.slice(match + 1);
  }
  rest.forEach((gone) => gone.remove());
}

/** @param {Element} shown @param {Element} fresh */
function copyAttributes(shown, fresh) {
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

/**
 * The space between elements would match any other, and so pull them out of step.
 * @param {Element} root
 */
function dropSpacing(root) {
  for (const parent of [root, ...root.querySelectorAll("div, article, header, footer, ol, ul, dl, form")]) {
    for (const child of [...parent.childNodes]) {
      if (child instanceof Text && child.data.trim() === "") child.remove();
    }
  }
}

const buttonUnderPointer = () => document.elementFromPoint(pointer.x, pointer.y)?.closest("button");

/** @param {Element} fresh */
function show(fresh) {
  const focused = document.activeElement;
  const card = focused?.closest("article");
  const aimedAt = buttonUnderPointer();

  [region, fresh].forEach(dropSpacing);
  patch(region, fresh);
  document.dispatchEvent(new Event("refreshed"));

  if (focused && !focused.isConnected) {
    const nearest = card?.isConnected ? card : region;
    nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  }
  const arrived = buttonUnderPointer();
  if (arrived && arrived !== aimedAt) {
    arrived.addEventListener("click", (click) => click.preventDefault(), { signal: AbortSignal.timeout(reactionTime) });
  }
}

async function refresh() {
  const page = new DOMParser().parseFromString(await get(location.href), "text/html");
  const fresh = page.querySelector("[data-live]");
  if (fresh) show(fresh);
  const [heading, freshHeading] = [document, page].map((root) => root.querySelector("h1"));
  if (heading && freshHeading) patch(heading, freshHeading);
  document.title = page.title;
  watch = page.getElementById("live")?.dataset.watch;
}

/** Every round ends with a new cursor, so a storm leaves no backlog to work through. */
async function round() {
  if (watch) {
    report("Live", "good");
    const address = watch;
    watch = undefined;
    await get(address);
  }
  await refresh();
  if (!watch) throw new Error("the page came with no cursor");
  report("Live", "good");
}

async function follow() {
  for (let pause = 0; ; await sleep(pause)) {
    while (document.hidden) {
      await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
      pause = 0;
    }
    const began = performance.now();
    try {
      await round();
    } catch (error) {
      if (error instanceof SignedOut) return report("Signed out: reload the page", "bad");
      if (!request.signal.aborted) report("Reconnecting…", "warning");
    }
    const wasCalm = performance.now() - began > longestPause;
    pause = wasCalm ? shortestPause : Math.min(Math.max(2 * pause, shortestPause), longestPause);
  }
}

document.addEventListener("pointermove", (move) => (pointer = { x: move.clientX, y: move.clientY }));
document.addEventListener("visibilitychange", () => document.hidden && request.abort());
follow();
