// Marking spans by mouse, touch or keys. Without it, they are typed in the question's own box.
// Places count UTF-16 units here, as the browser does, and code points in what the server sees.
"use strict";

(() => {
  const markers = new WeakMap();
  // By question: the label that marks each selection at once. It lasts from case to case.
  const armed = new Map();

  const overlap = (one, other) => one.start < other.end && other.start < one.end;
  const cover = (one, other) => ({ start: Math.min(one.start, other.start), end: Math.max(one.end, other.end) });
  const inOrder = (spans) => spans.toSorted((one, other) => one.start - other.start || other.end - one.end);

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  class Marker {
    constructor(question) {
      this.box = question.querySelector(".markable");
      this.field = question.querySelector("textarea");
      this.list = question.querySelector(".span-list");
      this.status = question.querySelector("[role=status]");
      this.reminder = question.querySelector("[data-unmarked]");
      this.buttons = [...question.querySelectorAll("button.option")];
      this.text = this.box.textContent;
      this.words = new Intl.Segmenter(undefined, { granularity: "word" }).segment(this.text);
      this.letters = new Intl.Segmenter(undefined, { granularity: "grapheme" }).segment(this.text);
      const points = [...this.text];
      const units = (place) => points.slice(0, place).join("").length;
      this.spans = JSON.parse(question.dataset.spans).map(({ start, end, label }) => ({ start: units(start), end: units(end), label }));
      // What is selected runs from the anchor to the head. The arrows go on from the head.
      this.anchor = this.head = null;
      // The span that the last click marked, and where it began, for a Shift-click to extend.
      this.clicked = null;

      if (this.buttons.length === 1 && !armed.has(this.field.name)) armed.set(this.field.name, this.buttons[0].value);
      this.field.closest("label").hidden = true;
      question.querySelector(".span-tools").hidden = false;
      this.box.addEventListener("keydown", (event) => this.onKey(event));
      for (const button of this.buttons) button.addEventListener("click", () => this.onLabel(button.value));
      this.reminder.querySelector("button").addEventListener("click", () => this.clear());
      this.draw();
    }

    get picked() {
      return this.anchor && cover(this.anchor, this.head);
    }

    // The first word, sign or emoji from a place on, in the direction of `step`.
    wordFrom(place, step, segments = this.words) {
      for (let found; place >= 0 && (found = segments.containing(place)); ) {
        const word = { start: found.index, end: found.index + found.segment.length };
        if (found.segment.trim()) return word;
        place = step > 0 ? word.end : word.start - 1;
      }
      return null;
    }

    placeOf(node, offset) {
      const before = new Range();
      before.selectNodeContents(this.box);
      const side = before.comparePoint(node, offset);
      if (side === 0) before.setEnd(node, offset);
      return side < 0 ? 0 : before.toString().length;
    }

    rangeOf({ start, end }) {
      const range = new Range();
      const nodes = document.createTreeWalker(this.box, NodeFilter.SHOW_TEXT);
      for (let node, at = 0; at < end && (node = nodes.nextNode()); at += node.length) {
        if (at <= start) range.setStart(node, Math.min(start - at, node.length));
        range.setEnd(node, Math.min(end - at, node.length));
      }
      return range;
    }

    // Takes over the browser's selection, widened to whole words.
    readSelection(segments = this.words) {
      const selection = getSelection();
      if (selection.isCollapsed || !selection.getRangeAt(0).intersectsNode(this.box)) return false;
      const { startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
      const first = this.wordFrom(this.placeOf(startContainer, startOffset), 1, segments);
      const last = this.wordFrom(this.placeOf(endContainer, endOffset) - 1, -1, segments);
      if (!first || !last || first.start > last.start) return false;
      [this.anchor, this.head] = [first, last];
      return true;
    }

    wordUnder({ clientX: x, clientY: y }) {
      const caret = document.caretPositionFromPoint?.(x, y);
      const old = caret ? null : document.caretRangeFromPoint(x, y);
      const node = caret?.offsetNode ?? old?.startContainer;
      if (!this.box.contains(node ?? null)) return null;
      const place = this.placeOf(node, caret?.offset ?? old.startOffset);
      const hit = (box) => box.left - 2 <= x && x <= box.right + 2 && box.top - 8 <= y && y <= box.bottom + 8;
      return [this.wordFrom(place, 1), this.wordFrom(place - 1, -1)].find((word) => word && [...this.rangeOf(word).getClientRects()].some(hit));
    }

    onRelease(event) {
      const touch = event.pointerType === "touch";
      // After a long press the phone shows its own handles, which drawing again would drop.
      if (touch && !getSelection().isCollapsed) return;
      const word = this.wordUnder(event);
      const label = armed.get(this.field.name);
      if (event.shiftKey && word && !this.anchor && label && this.clicked?.span.label === label) {
        this.spans = this.spans.filter((one) => one !== this.clicked.span);
        this.anchor = this.clicked.anchor;
      }
      const before = this.anchor;
      if ((event.shiftKey && word && before) || !this.readSelection(event.altKey ? this.letters : this.words)) {
        this.anchor = word && before && (touch || event.shiftKey) ? before : word ?? null;
        this.head = word ?? this.head;
      }
      const awaitsLastWord = touch && !before;
      if (!this.picked || !label || awaitsLastWord) return this.draw();
      const { anchor } = this;
      this.mark(label);
      this.clicked = { anchor, span: this.spans.at(-1) };
    }

    clear() {
      this.anchor = null;
      this.draw();
      this.box.focus({ preventScroll: true });
    }

    remind() {
      this.reminder.querySelector("bdi").textContent = this.text.slice(this.picked.start, this.picked.end);
      this.reminder.hidden = false;
      this.reminder.scrollIntoView({ block: "nearest" });
      this.box.focus({ preventScroll: true });
    }

    onLabel(label) {
      if (this.picked) return this.mark(label);
      armed.set(this.field.name, armed.get(this.field.name) === label ? null : label);
      this.draw();
    }

    onKey(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const word = this.wordFor(event.key);
      if (word) {
        // The first press with Shift takes one word, as it does in an editor.
        this.anchor = event.shiftKey && this.anchor ? this.anchor : word;
        this.head = word;
        this.draw(this.text.slice(this.picked.start, this.picked.end));
        [...this.box.querySelectorAll(".picked")].at(word.start > this.anchor.start ? -1 : 0).scrollIntoView({ block: "nearest" });
      } else if (event.key === "Backspace" || event.key === "Delete") {
        const span = this.spans.findLast((one) => !this.picked || overlap(one, this.picked));
        if (span && !event.repeat) this.remove(span);
      } else if (event.key === "Escape" && this.picked) {
        this.clear();
      } else return;
      event.preventDefault();
    }

    wordFor(key) {
      const forward = this.box.matches(":dir(rtl)") ? "ArrowLeft" : "ArrowRight";
      if (key === "Home") return this.wordFrom(0, 1);
      if (key === "End") return this.wordFrom(this.text.length - 1, -1);
      if (key === forward) return this.wordFrom(this.head?.end ?? 0, 1);
      if (key === "ArrowLeft" || key === "ArrowRight") return this.wordFrom((this.head?.start ?? this.text.length) - 1, -1);
      // With nothing selected, up and down go to another question.
      if (this.picked && (key === "ArrowDown" || key === "ArrowUp")) return this.wordOnLine(key === "ArrowDown" ? 1 : -1);
      return null;
    }

    wordOnLine(step) {
      const boxOf = (word) => this.rangeOf(word).getClientRects()[0] ?? new DOMRect();
      const next = (word) => this.wordFrom(step > 0 ? word.end : word.start - 1, step);
      const sameLine = (one, other) => Math.abs(one.top - other.top) < one.height / 2;
      const from = boxOf(this.head);
      let best = null;
      for (let word = next(this.head); word; word = next(word)) {
        const box = boxOf(word);
        if (sameLine(from, box)) continue;
        if (best && !sameLine(best.box, box)) break;
        if (!best || Math.abs(box.left - from.left) < Math.abs(best.box.left - from.left)) best = { word, box };
      }
      return best?.word;
    }

    mark(label) {
      const { start, end } = this.picked;
      this.spans = this.spans.filter((one) => one.start !== start || one.end !== end || one.label !== label);
      this.spans.push({ start, end, label });
      this.anchor = null;
      this.draw(`Marked ${this.text.slice(start, end)} as ${label}`);
      this.box.focus({ preventScroll: true });
    }

    remove(span) {
      this.spans = this.spans.filter((one) => one !== span);
      this.draw(`Removed ${span.label} from ${this.text.slice(span.start, span.end)}`);
      this.box.focus({ preventScroll: true });
    }

    tint(label) {
      return `tint-${this.buttons.findIndex((button) => button.value === label) % 8}`;
    }

    draw(announcement = "") {
      const { text, picked } = this;
      this.clicked = null;
      this.reminder.hidden = true;
      const spans = inOrder(this.spans);
      const edges = new Set([0, text.length, ...[...spans, picked ?? []].flat().flatMap(({ start, end }) => [start, end])]);
      const places = [...edges].sort((one, other) => one - other);
      if (getSelection().containsNode(this.box, true)) getSelection().removeAllRanges();
      this.box.replaceChildren(...places.slice(1).flatMap((end, index) => this.piece({ start: places[index], end }, spans)));
      this.list.replaceChildren(...spans.map((span) => this.entry(span)));
      for (const button of this.buttons) button.ariaPressed = String(button.value === armed.get(this.field.name));
      const points = (place) => [...text.slice(0, place)].length;
      this.field.value = JSON.stringify(spans.map(({ start, end, label }) => ({ start: points(start), end: points(end), label, text: text.slice(start, end) })));
      this.status.textContent = announcement;
    }

    piece(stretch, spans) {
      const within = spans.filter((span) => overlap(span, stretch));
      let shown = this.text.slice(stretch.start, stretch.end);
      if (this.picked && overlap(this.picked, stretch)) shown = element("span", "picked", shown);
      if (within.length) shown = element("mark", this.tint(within.at(-1).label) + (within.length > 1 ? " several" : ""), shown);
      const tags = within.filter((span) => span.end === stretch.end).map(({ label }) => {
        const tag = element("span", `tag ${this.tint(label)}`);
        tag.dataset.tag = label;
        return tag;
      });
      return [shown, ...tags];
    }

    entry(span) {
      const quote = this.text.slice(span.start, span.end);
      const remover = Object.assign(element("button", "link", "×"), { type: "button", ariaLabel: `Remove ${span.label}: ${quote}` });
      remover.addEventListener("click", () => this.remove(span));
      return element("li", this.tint(span.label), element("b", "", span.label), element("bdi", "", quote), remover);
    }
  }

  const markerAt = (node) => markers.get((node?.closest ? node : node?.parentElement)?.closest(".markable"));

  function prepare() {
    for (const question of document.querySelectorAll("[data-spans]")) {
      const box = question.querySelector(".markable");
      if (!markers.has(box)) markers.set(box, new Marker(question));
    }
  }

  // A drag may end outside the text. A touch that becomes a scroll is cancelled, and never ends.
  let pressed = null;
  document.addEventListener("pointerdown", (event) => (pressed = event.button === 0 ? markerAt(event.target) : null));
  document.addEventListener("pointerup", (event) => pressed?.onRelease(event));
  document.addEventListener("selectionchange", () => {
    if (matchMedia("(hover: none)").matches) markerAt(getSelection().anchorNode)?.readSelection();
  });
  // Words that are selected but have no label would be saved as nothing to mark.
  document.addEventListener("submit", (event) => {
    const saves = !event.submitter?.name;
    const unmarked = [...event.target.querySelectorAll(".markable")].map(markerAt).find((marker) => marker?.picked);
    if (!saves || !unmarked) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    unmarked.remind();
  }, true);
  document.addEventListener("htmx:after:swap", prepare);
  // A browser that cannot find words keeps the box to type in.
  if (Intl.Segmenter) prepare();
  else document.removeEventListener("htmx:after:swap", prepare);
})();
