// Comforts that every page works without: copy buttons, times in the reader's
// zone, and one request for a double click.

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const secondsIn = [["day", 86400], ["hour", 3600], ["minute", 60]];
const longestRelative = 30 * 86400;

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const relative = new Intl.RelativeTimeFormat("en");

/** @param {Date} date */
function fromNow(date) {
  const seconds = (date.getTime() - Date.now()) / 1000;
  if (Math.abs(seconds) > longestRelative) return day.format(date);
  const unit = secondsIn.find(([, length]) => Math.abs(seconds) >= length);
  return unit ? relative.format(Math.round(seconds / unit[1]), unit[0]) : "just now";
}

/** @param {HTMLTimeElement} time */
function localize(time) {
  const date = new Date(time.dateTime);
  time.title ||= time.textContent ?? "";
  time.textContent = "relative" in time.dataset ? fromNow(date) : exact.format(date);
}

/** @param {Element} text */
function addCopyButton(text) {
  const button = document.createElement("button");
  button.type = "button";
  button.className = "button quiet";
  button.textContent = "Copy";
  button.ariaLive = "polite";
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // There is no clipboard over plain HTTP, or without permission.
      getSelection()?.selectAllChildren(text);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  text.after(button);
}

/** @type {WeakMap<EventTarget, number>} */
const sentAt = new WeakMap();

/**
 * A repeat does no harm, but its answer would replace the one with the secret.
 * @param {SubmitEvent} event
 */
function ignoreDoubleClick(event) {
  const form = event.target ?? document;
  if (event.timeStamp - (sentAt.get(form) ?? -Infinity) < 3000) event.preventDefault();
  else sentAt.set(form, event.timeStamp);
}

/**
 * The second half of a double click may land on another button, on the next page.
 * @param {MouseEvent} click
 */
function ignoreSecondClick(click) {
  if (click.detail > 1 && click.target instanceof Element && click.target.closest("form button")) {
    click.preventDefault();
  }
}

const localizeAll = () => document.querySelectorAll("time").forEach(localize);

localizeAll();
document.querySelectorAll(".snippet pre").forEach(addCopyButton);
document.addEventListener("refreshed", localizeAll);
document.addEventListener("click", ignoreSecondClick);
document.addEventListener("submit", ignoreDoubleClick);
