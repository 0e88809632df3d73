// A press counts only for a case that has been on screen long enough to be seen.
// `#case` has `data-ready` while it takes presses, however many its questions need.
"use strict";

(() => {
  // Nobody reads a case faster than this.
  const SEEN_MS = 400;
  // Someone who presses on regardless has not noticed the new case, and must stop for this long.
  const PAUSE_MS = 1000;
  // Well within the minute in which a label that was stored unanswered can still be replaced.
  const REPLY_MS = 20_000;
  const PRESSABLE = "#case :is(.option, [data-keys] button, [data-question] input, a[data-key])";

  const status = Object.assign(document.createElement("p"), { id: "status", role: "status" });
  document.body.append(status);
  const currentCase = () => document.querySelector("#case");
  let opening = null;
  let undoExpiry = null;
  let sending = false;
  let pressedEarly = false;

  function open() {
    pressedEarly = false;
    status.textContent = "";
    currentCase().dataset.ready = "";
  }

  function close() {
    clearTimeout(opening);
    delete currentCase().dataset.ready;
  }

  function openOnceSeen() {
    close();
    status.textContent = pressedEarly ? "This case is not answered yet. Read it, then answer." : "";
    opening = setTimeout(open, pressedEarly ? PAUSE_MS : SEEN_MS);
  }

  function showCase() {
    if ("seen" in currentCase().dataset) open();
    else openOnceSeen();
    clearTimeout(undoExpiry);
    const undo = document.querySelector("#undo");
    if (undo) undoExpiry = setTimeout(() => document.querySelector("[form=undo]").remove(), 1000 * undo.dataset.seconds);
  }

  function refuseIfEarly(event) {
    if ("ready" in currentCase().dataset) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    pressedEarly = true;
    if (!sending) openOnceSeen();
  }

  // A key clicks its control, so keys and taps both pass through here. Undo is for the case before.
  document.addEventListener("click", (event) => {
    const control = event.target.closest?.(PRESSABLE);
    if (control && (sending || !control.matches("[form=undo]"))) refuseIfEarly(event);
  }, true);

  // What is typed during a save would vanish with the case.
  document.addEventListener("beforeinput", (event) => {
    if (event.target.closest?.(sending ? "#case" : "#case [data-question]")) refuseIfEarly(event);
  }, true);

  const isPress = ({ sourceElement, target }) => target?.id === "case" && sourceElement !== target;

  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    if (isPress(ctx)) ctx.request.timeout = REPLY_MS;
  });

  document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    if (!isPress(ctx)) return;
    sending = true;
    close();
    status.textContent = ctx.request.method === "POST" ? "Saving…" : "Loading…";
  });

  // Runs in the same task as the swap, so no press can come between the two.
  new MutationObserver((changes) => {
    if (!changes.some(({ addedNodes }) => [...addedNodes].includes(currentCase()))) return;
    sending = false;
    showCase();
  }).observe(currentCase().parentElement, { childList: true });

  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    if (!isPress(ctx) || !ctx.target.isConnected || ctx.hx?.redirect) return;
    // The request failed and the case is still here. It may have been stored all the same,
    // so the next answer says that it replaces this one.
    sending = false;
    const replace = ctx.request.form?.elements.replace;
    const refused = ctx.response?.status >= 400 && ctx.response.status < 500;
    if (replace && !refused) replace.value = "1";
    open();
  });

  showCase();
})();
