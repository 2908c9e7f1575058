{% include "attention.js" %}
document.querySelectorAll(".sample").forEach(showAttention);

// Pointing at a system, in a table, a legend or a chart, fades the other systems' lines.
const lines = document.querySelectorAll(".line");
for (const part of document.querySelectorAll("[data-system]")) {
  const fade = (on) => lines.forEach((line) => line.classList.toggle("faded", on && line.dataset.system !== part.dataset.system));
  part.addEventListener("mouseenter", () => fade(true));
  part.addEventListener("mouseleave", () => fade(false));
}
