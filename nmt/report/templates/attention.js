"use strict";

// The weights are read from the heat maps' cells. No user's text passes through this script.
function showAttention(sample) {
  const all = (selector, within = sample) => [...within.querySelectorAll(selector)];
  const outputs = all("[data-output]");
  if (!outputs.length) return;
  const wordsOf = (output) => all(".word", output);
  const mapOf = (output) => sample.querySelector(`figure[data-of="${output.dataset.output}"]`);
  const only = (name, parts) => {
    for (const part of all(`.${name}`)) part.classList.remove(name);
    for (const part of parts) part.classList.add(name);
  };
  let chosen = sample.querySelector(".output.chosen");
  let hasChosen = false;  // once the reader has, passing over the other translations changes nothing
  let pinned = null;  // a word that stays lit wherever the mouse goes

  // Light a word's row of the map and the source words that it attended to; with no word, nothing.
  function light(output, index = -1) {
    const map = mapOf(output);
    const row = all("tbody tr", map)[index];
    const weights = row ? all("td", row).map((cell) => Number(cell.style.getPropertyValue("--w"))) : [];
    const heaviest = Math.max(...weights, 0.01);
    for (const part of all("[style*='--lit']")) part.style.removeProperty("--lit");
    for (const source of all(".source [data-of]")) source.hidden = source.dataset.of !== output.dataset.output;
    for (const labels of [all(".source p:not([hidden]) .word"), all("thead th", map)]) {
      weights.forEach((weight, column) => labels[column].style.setProperty("--lit", weight / heaviest));
    }
    only("pointed", row ? [row, wordsOf(output)[index]] : []);
  }

  function choose(output, index = -1) {
    chosen = output;
    hasChosen = true;
    pinned = wordsOf(output)[index] ?? null;
    only("chosen", [output, mapOf(output)]);
    light(output, index);
    makeTabStop(pinned ?? wordsOf(output)[0]);
  }

  // A sample is one stop for Tab, and the arrow keys move within it.
  function makeTabStop(stop) {
    for (const word of all(".output .word")) word.tabIndex = word === stop ? 0 : -1;
  }

  function onKey(event, output, index) {
    const forwards = getComputedStyle(event.target).direction === "rtl" ? -1 : 1;
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const along = { ArrowLeft: -forwards, ArrowRight: forwards, Home: -Infinity, End: Infinity }[event.key];
    if (event.key === "Escape") choose(output);
    if ((!down && !along) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const next = outputs[outputs.indexOf(output) + (down ?? 0)] ?? output;
    const place = Math.max(0, Math.min(index + (along ?? 0), wordsOf(next).length - 1));
    choose(next, place);
    pinned.focus();
  }

  for (const output of outputs) {
    const words = wordsOf(output);
    const rows = all("tbody tr", mapOf(output));
    output.addEventListener("click", (event) => {
      choose(output, event.target === pinned ? -1 : words.indexOf(event.target));
    });
    words.forEach((word, index) => {
      word.addEventListener("keydown", (event) => onKey(event, output, index));
      word.addEventListener("keyup", (event) => event.key === "Tab" && choose(output, index));
      rows[index].addEventListener("click", () => choose(output, word === pinned ? -1 : index));
      for (const part of [word, rows[index]]) {
        part.addEventListener("mouseenter", () => {
          const isPassingOver = part === word && hasChosen && output !== chosen;
          if (!pinned && !isPassingOver) light(output, index);
        });
        part.addEventListener("mouseleave", () => pinned || light(chosen));
      }
    });
  }
  makeTabStop(wordsOf(chosen)[0]);
  for (const frame of all(".frame")) overflowWatcher.observe(frame);
}

// On a narrow screen a map scrolls, and its caption says so.
const overflowWatcher = new ResizeObserver((entries) => {
  for (const { target } of entries) target.classList.toggle("scrolls", target.scrollWidth > target.clientWidth + 1);
});
