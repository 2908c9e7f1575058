{% include "attention.js" %}
document.querySelectorAll(".sample").forEach(lightUpOnPointing);

// Pointing at a run, in a table, a legend or a chart, fades the other runs' lines.
const lines = document.querySelectorAll(".line");
for (const part of document.querySelectorAll("[data-run]")) {
  const fade = (on) => lines.forEach((line) => line.classList.toggle("faded", on && line.dataset.run !== part.dataset.run));
  part.addEventListener("mouseenter", () => fade(true));
  part.addEventListener("mouseleave", () => fade(false));
}
