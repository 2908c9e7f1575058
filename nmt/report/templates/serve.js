const form = document.querySelector("form");
const cards = document.querySelector("#cards");
const error = document.querySelector("#error");
const stale = document.querySelector("#stale");
const progress = document.querySelector("#progress");
const { q, source, api_key: key } = form.elements;
const SECONDS_TO_NOTE = 3, SECONDS_TO_GIVE_UP = 30;
let current;  // the controller of the request in hand

// Send a text and its language, and show the answer. Gives whether there was a result to show.
async function translate(asked) {
  current?.abort();  // and so the server stops work on it
  const request = (current = new AbortController());
  error.textContent = progress.textContent = "";
  cards.ariaBusy = true;
  const timers = [
    setTimeout(() => (progress.textContent = "Still waiting for the server…"), 1000 * SECONDS_TO_NOTE),
    setTimeout(() => request.abort(), 1000 * SECONDS_TO_GIVE_UP),
  ];
  const { html, fault } = await ask(asked, request.signal);
  timers.forEach(clearTimeout);
  if (request !== current) return false;
  cards.ariaBusy = false;
  progress.textContent = "";
  if (fault) {
    error.textContent = `Error: ${fault}`;
    stale.hidden = !cards.hasChildNodes();  // the last result stays, dimmed and marked
    return false;
  }
  show(html);
  return true;
}

function show(html) {
  stale.hidden = true;
  cards.innerHTML = html;  // the server has escaped every text in it
  cards.querySelectorAll(".sample").forEach(showAttention);
}

// Give the server's cards as `html`, or else the `fault` in words.
async function ask(asked, signal) {
  const length = [...asked.q].length;
  if (length > q.dataset.limit) {
    return { fault: `this page takes ${q.dataset.limit} characters, and the text has ${length}. Try a part of it.` };
  }
  try {
    const body = new URLSearchParams({ ...asked, api_key: key.value });
    const answer = await fetch("", { method: "POST", body, signal });
    if (answer.ok) return { html: await answer.text() };
    if (answer.status !== 403) return { fault: (await answer.json()).error };
    key.hidden = false;  // the server may have been given a key since the page was loaded
    key.focus();
    return { fault: key.value ? "that API key is wrong." : "this server needs its API key. Type it above." };
  } catch {
    return { fault: "the server does not answer." };
  }
}

// Show the result that Reload or Back returns to. Its text is kept with the tab, and never in the address.
function restore(draft) {
  const asked = history.state;
  q.value = sessionStorage.draft = draft ?? asked?.q ?? "";
  source.value = asked?.source ?? "auto";
  if (asked) {
    translate(asked);
  } else {
    current?.abort();
    current = null;
    cards.ariaBusy = false;
    error.textContent = progress.textContent = "";
    show("");
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const asked = { q: q.value, source: source.value };
  const isShown = await translate(asked);
  // A text that failed is left out of the history, or Reload would bring its error back.
  const isNew = asked.q !== history.state?.q || asked.source !== history.state.source;
  if (isShown && isNew) history.pushState(asked, "");
});
q.addEventListener("keydown", (event) => {
  // An input method, as for Chinese, uses Enter to accept a word. Safari tells that only by the code 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  form.requestSubmit();
});
q.addEventListener("input", () => (sessionStorage.draft = q.value));
addEventListener("popstate", () => restore());
restore(sessionStorage.draft);
