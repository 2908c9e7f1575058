"use strict";

// The weights are read from the heat maps' cells. No user's text passes through this script.
function lightUpOnPointing(sample) {
  for (const output of sample.querySelectorAll("[data-output]")) {
    const run = output.dataset.output;
    const sourceWords = sample.querySelectorAll(`.source [data-of="${run}"] .word`);
    const rows = sample.querySelectorAll(`.maps [data-of="${run}"] tbody tr`);

    const choose = () => {
      for (const part of sample.querySelectorAll(".source [data-of]")) part.hidden = part.dataset.of !== run;
      for (const other of sample.querySelectorAll(".output")) other.classList.toggle("chosen", other === output);
      for (const map of sample.querySelectorAll(".maps [data-of]")) map.classList.toggle("chosen", map.dataset.of === run);
    };
    output.addEventListener("mouseenter", choose);
    output.addEventListener("focusin", choose);

    output.querySelectorAll(".word").forEach((word, index) => {
      const row = rows[index];
      const light = (on) => {
        const weights = [...row.querySelectorAll("td")].map((cell) => Number(cell.style.getPropertyValue("--w")));
        const heaviest = Math.max(...weights, 0.01);
        sourceWords.forEach((source, j) => source.style.setProperty("--lit", on ? weights[j] / heaviest : 0));
        for (const part of [word, row]) part.classList.toggle("pointed", on);
      };
      for (const part of [word, row]) {
        for (const event of ["mouseenter", "focus"]) part.addEventListener(event, () => light(true));
        for (const event of ["mouseleave", "blur"]) part.addEventListener(event, () => light(false));
      }
    });
  }
}
