// Keys for the answer form, and a visible message when a request fails. Pages work without it.
"use strict";

let active = null;

const find = (selector, within = document) => within.querySelector(selector);
const questions = () => [...document.querySelectorAll("[data-keys] [data-question]")];
const keyed = (key, within) => find(`[data-key="${CSS.escape(key)}"]`, within);

function activate(question, { focus = true } = {}) {
  active?.classList.remove("active");
  active = question ?? null;
  active?.classList.add("active");
  if (!focus || !active) return;
  // No shortcut fires in a field, so a score that is the only question waits for its first digit.
  const typing = find(`textarea, [data-focus]${questions().length > 1 ? ", [data-digits-only]" : ""}`, active);
  if (typing) enter(typing);
  else document.activeElement.blur();
}

function enter(field) {
  field.focus({ preventScroll: true });
  // A score that is filled in again, as after an undo, is typed over.
  if (field.matches("[data-digits-only]") && field.value === field.defaultValue) field.select();
}

function advance(step) {
  const all = questions();
  const next = all[all.indexOf(active) + step];
  if (!next) return;
  activate(next);
  next.scrollIntoView({ block: "nearest" });
}

function prepareCase() {
  const raw = find("[data-raw]");
  if (raw) raw.checked = document.body.classList.contains("show-raw");
  activate(questions()[0]);
  // A queue's own labels may have taken the keys.
  const hint = find("[data-fold-keys]");
  if (hint) hint.hidden = !find("[data-fold]") || [..."jko"].some((key) => keyed(key));
}

// J and K open the next and the previous folded part, and O opens or closes them all.
let reading = null;

function pressFoldKey(key) {
  if (!/^[jko]$/.test(key) || find("[data-fold-keys]")?.hidden !== false) return false;
  const folds = [...document.querySelectorAll("[data-fold]")];
  if (key === "o") {
    const open = folds.some((fold) => !fold.open);
    for (const fold of folds) fold.open = open;
    return true;
  }
  const next = folds[folds.indexOf(reading?.fold) + (key === "j" ? 1 : -1)];
  if (!next) return true;
  if (reading && !reading.wasOpen && !reading.fold.contains(next)) reading.fold.open = false;
  reading?.fold.classList.remove("reading");
  reading = { fold: next, wasOpen: next.open };
  for (let fold = next; fold; fold = fold.parentElement.closest("details")) fold.open = true;
  next.classList.add("reading");
  // Focus stays where it was, so that Enter still saves.
  (next.closest(".long") ?? next).scrollIntoView({ block: "nearest" });
  return true;
}

function pressKey(key) {
  const own = active && keyed(key, active);
  const outsideQuestions = [...document.querySelectorAll("[data-keys] [data-key]")].find(
    (control) => control.dataset.key === key && !control.closest("[data-question]"),
  );
  const control = own ?? outsideQuestions;
  if (!control) return false;
  const counted = control.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
  if (counted && own?.type === "radio") advance(1);
  return true;
}

// Backspace goes back one question, and Enter after a typed score goes on to the next.
function stepThroughCriteria(key, score) {
  const goesBack = key === "backspace" && !score?.value;
  const goesOn = key === "enter" && score?.value && active !== questions().at(-1);
  if (goesBack || goesOn) advance(goesBack ? -1 : 1);
  return goesBack || goesOn;
}

document.addEventListener("keydown", (event) => {
  if (!find("[data-keys]") || event.defaultPrevented || event.altKey || event.isComposing) return;
  const { target } = event;
  const key = event.key.toLowerCase();
  const commanded = event.ctrlKey || event.metaKey;
  const writing = target.matches("textarea, select, input[type=text], input[type=search]");
  if (key === "escape") return target.blur();
  if (key === "enter" && event.repeat && !writing) return event.preventDefault();
  if (key === "enter" ? !commanded && (writing || target.matches("a, button, summary")) : writing || commanded) return;
  const score = active && find("[data-digits-only]", active);
  if (active?.closest(".criteria") && stepThroughCriteria(key, score)) return event.preventDefault();
  if (score && score !== target && /^([\d.,-]|backspace)$/.test(key)) enter(score);
  if (document.activeElement.matches("[data-digits-only]") && !/^(enter|arrow(up|down))$/.test(key)) return;

  if (key.startsWith("arrow") && questions().length > 1 && !target.matches("[type=radio]")) {
    const step = { arrowdown: 1, arrowup: -1 }[key];
    if (step) event.preventDefault(), advance(step);
  } else if (event.repeat ? keyed(key) : pressKey(key) || pressFoldKey(key)) {
    // A held key answers one case, and never the next.
    event.preventDefault();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-raw]")) document.body.classList.toggle("show-raw", target.checked);
});

// A pair of verdicts, or a row of criteria, saves itself once all are given anew: one filled in
// after an undo does not count, and nor does one that an arrow key only passes over.
let arrowHeld = false;
for (const type of ["keydown", "keyup"]) {
  document.addEventListener(type, ({ key }) => (arrowHeld = type === "keydown" && /^Arrow/.test(key)));
}
document.addEventListener("click", ({ target }) => {
  if (arrowHeld || !target.matches("[data-save-when-full] [type=radio]")) return;
  target.closest("[data-question]").dataset.given = "";
  if (questions().every((question) => "given" in question.dataset)) target.form.requestSubmit();
});

// Nothing shows when a typed score is finished, so it counts as given but never saves.
document.addEventListener("input", ({ target }) => {
  if (!target.matches(".criteria :is([data-digits-only], [type=checkbox])")) return;
  const question = target.closest("[data-question]");
  const score = find("[data-digits-only]", question);
  const cantTell = find("[type=checkbox]", question);
  if (target === score) cantTell.checked = false;
  else score.value = "";
  question.toggleAttribute("data-given", Boolean(score.value) || cantTell.checked);
});

document.addEventListener("focusin", ({ target }) => {
  const question = target.closest?.("[data-keys] [data-question]");
  if (question) activate(question, { focus: false });
});

document.addEventListener("click", (event) => {
  const note = event.target.closest?.("details.note > summary")?.parentElement;
  if (!note) return;
  event.preventDefault();
  const box = find("textarea", note);
  note.open = !note.open || box.value !== "" || !event.isTrusted;
  if (note.open) box.focus();
});

// Undo and Skip leave a case unanswered. Its note is there again when the case comes back.
const notes = new Map();
const noteBox = () => find("#case [name=note]");

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  const box = noteBox();
  if (box) notes.set(find("[data-case]").textContent, ctx.request.form === box.form ? "" : box.value);
});

function restoreNote() {
  const note = notes.get(find("[data-case]")?.textContent);
  if (!note) return;
  noteBox().value = note;
  noteBox().closest("details").open = true;
}

function showFailure(message) {
  const failure = find("#failure");
  failure.textContent = message;
  failure.hidden = !message;
}

document.addEventListener("htmx:response:error", ({ detail: { ctx } }) => {
  const ours = ctx.response.headers.get("Content-Type")?.startsWith("text/plain");
  showFailure(ours ? ctx.text : `Not saved: the server answered ${ctx.response.status}. Try again.`);
  // After signing in again, the page's token is out of date, and a reload would lose its input.
  const token = ctx.response.headers.get("X-CSRFToken");
  if (token) for (const field of document.querySelectorAll("[name=csrf_token]")) field.value = token;
});

document.addEventListener("htmx:error", () => {
  showFailure("Not saved: the server could not be reached. Your input is still here, so try again.");
});

document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
  if (ctx.response.status >= 400) return;
  showFailure("");
  if (ctx.target.id !== "case") return;
  restoreNote();
  // A message that came with the page has been read by now, and takes room from the case.
  for (const message of document.querySelectorAll("[data-said-once]")) message.remove();
  // A fresh start for a screen reader and the Tab key, and the top of a long case for the eye.
  if (find("#case").getBoundingClientRect().top < 0) find("#case").scrollIntoView();
  prepareCase();
});

// On a phone the rubric folds away after it has been seen once, to leave room for the case.
if (find("#rubric") && matchMedia("(max-width: 56rem)").matches) {
  find("#rubric details").open = !sessionStorage.getItem(location.pathname);
  sessionStorage.setItem(location.pathname, "seen");
  document.addEventListener("htmx:before:swap", () => (find("#rubric details").open = false), { once: true });
}

prepareCase();
