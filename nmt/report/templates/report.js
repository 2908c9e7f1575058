{% include "attention.js" %}
document.querySelectorAll(".sample").forEach(showAttention);

// Pointing at one line, in a legend or a chart, fades the others. Pointing at a table's row spares all its system's.
const lines = [...document.querySelectorAll(".line")];
for (const part of document.querySelectorAll("[data-system]")) {
  const key = "line" in part.dataset ? "line" : "system";
  part.addEventListener("mouseenter", () => {
    for (const line of lines) line.classList.toggle("faded", line.dataset[key] !== part.dataset[key]);
  });
  part.addEventListener("mouseleave", () => lines.forEach((line) => line.classList.remove("faded")));
}
