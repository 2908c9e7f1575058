"use strict";

// Make a sample's words and heat maps answer to the mouse and the keyboard.
// The weights are read from the maps' cells. No user's text passes through this script.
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
  let chosen = sample.querySelector(".output.chosen");  // the translation whose map is shown
  let resting = -1;  // its word that is lit while the mouse points at none
  let held = false;  // a click holds the choice, so that the mouse can cross the others on its way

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

  function choose(output, index, hold) {
    [chosen, resting, held] = [output, index, hold];
    only("chosen", [output, mapOf(output)]);
    light(output, index);
    makeTabStop(wordsOf(output)[Math.max(index, 0)]);
  }

  const letGo = () => choose(chosen, -1, false);

  // A second click on a word lets go of it, and keeps its translation.
  function onClick(output, index) {
    const isAgain = held && output === chosen && index === resting;
    choose(output, isAgain ? -1 : index, true);
  }

  function onHover(output, index, isOnMap) {
    if (held && resting >= 0) return;
    if (!held || output === chosen || isOnMap) light(output, index);
  }

  function onBlur() {
    if (held) return;
    resting = -1;
    light(chosen);
  }

  // A sample is one stop for Tab, and the arrow keys move within it.
  function makeTabStop(stop) {
    for (const word of all(".output .word")) word.tabIndex = word === stop ? 0 : -1;
  }

  function onKey(event, output, index) {
    const forwards = getComputedStyle(event.target).direction === "rtl" ? -1 : 1;
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const along = { ArrowLeft: -forwards, ArrowRight: forwards, Home: -Infinity, End: Infinity }[event.key];
    if ((!down && !along) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const next = outputs[outputs.indexOf(output) + (down ?? 0)] ?? output;
    const place = Math.max(0, Math.min(index + (along ?? 0), wordsOf(next).length - 1));
    wordsOf(next)[place].focus();
    choose(next, place, false);
  }

  for (const output of outputs) {
    const words = wordsOf(output);
    const rows = all("tbody tr", mapOf(output));
    output.addEventListener("click", (event) => onClick(output, words.indexOf(event.target)));
    words.forEach((word, index) => {
      word.addEventListener("keydown", (event) => onKey(event, output, index));
      word.addEventListener("keyup", (event) => event.key === "Tab" && choose(output, index, false));
      word.addEventListener("blur", onBlur);
      rows[index].addEventListener("click", () => onClick(output, index));
      for (const part of [word, rows[index]]) {
        part.addEventListener("mouseenter", () => onHover(output, index, part !== word));
        part.addEventListener("mouseleave", () => light(chosen, resting));
      }
    });
  }
  sample.addEventListener("letgo", letGo);
  makeTabStop(wordsOf(chosen)[0]);
  for (const frame of all(".frame")) overflowWatcher.observe(frame);
}

// Escape is heard on the whole page, since a click on a map gives nothing the focus.
addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  for (const sample of document.querySelectorAll(".sample")) sample.dispatchEvent(new Event("letgo"));
});

// On a narrow screen a map scrolls, and its caption says so.
const overflowWatcher = new ResizeObserver((entries) => {
  for (const { target } of entries) target.classList.toggle("scrolls", target.scrollWidth > target.clientWidth + 1);
  keepLabelsInSight();
});

// Slide each map's column labels down as the page scrolls. `position: sticky` cannot, in a frame that scrolls sideways.
function keepLabelsInSight() {
  const shifts = [...document.querySelectorAll(".frame")].map((frame) => {
    const head = frame.querySelector("thead");
    const map = frame.getBoundingClientRect();
    const source = frame.closest(".sample").querySelector(".source").getBoundingClientRect();
    const isUnderSource = source.left < map.right && map.left < source.right;  // which sticks to the top itself
    const highestSeen = isUnderSource ? Math.max(source.bottom, 0) : 0;
    const lowestShift = Math.max(map.height - head.offsetHeight - 20, 0);  // the last row stays uncovered
    return [head, Math.min(Math.max(highestSeen - map.top, 0), lowestShift)];
  });
  for (const [head, shift] of shifts) head.style.translate = `0 ${shift}px`;
}
addEventListener("scroll", keepLabelsInSight);
addEventListener("resize", keepLabelsInSight);
