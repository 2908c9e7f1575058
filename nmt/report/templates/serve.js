const form = document.querySelector("form");
const cards = document.querySelector("#cards");
const error = document.querySelector("#error");
const progress = document.querySelector("#progress");
const { q, source, api_key: key } = form.elements;
const SECONDS_TO_NOTE = 3, SECONDS_TO_GIVE_UP = 30;
let current;  // the controller of the request in hand

async function translate() {
  current?.abort();  // and so the server stops work on it
  const request = (current = new AbortController());
  error.textContent = progress.textContent = "";
  cards.ariaBusy = true;
  const timers = [
    setTimeout(() => (progress.textContent = "Still waiting for the server…"), 1000 * SECONDS_TO_NOTE),
    setTimeout(() => request.abort(), 1000 * SECONDS_TO_GIVE_UP),
  ];
  const { html, fault } = await ask(request.signal);
  timers.forEach(clearTimeout);
  if (request !== current) return;
  cards.ariaBusy = false;
  progress.textContent = "";
  if (fault) {
    error.textContent = `Error: ${fault}`;  // the last result stays
  } else {
    cards.innerHTML = html;  // the server has escaped every text in it
    cards.querySelectorAll(".sample").forEach(showAttention);
  }
}

async function ask(signal) {
  const length = [...q.value].length;
  if (length > q.dataset.limit) {
    return { fault: `this page takes ${q.dataset.limit} characters, and the text has ${length}. Try a part of it.` };
  }
  try {
    const answer = await fetch("", { method: "POST", body: new URLSearchParams(new FormData(form)), signal });
    if (answer.ok) return { html: await answer.text() };
    if (answer.status !== 403) return { fault: (await answer.json()).error };
    key.hidden = false;  // the server may have been given a key since the page was loaded
    key.focus();
    return { fault: key.value ? "that API key is wrong." : "this server needs its API key. Type it above." };
  } catch {
    return { fault: "the server does not answer." };
  }
}

// The text is kept with the tab, for Reload and Back, and never in the address.
function restore(text) {
  q.value = history.state?.q ?? "";
  source.value = history.state?.source ?? "auto";
  if (q.value) {
    translate();
  } else {
    current?.abort();
    current = null;
    cards.ariaBusy = false;
    cards.innerHTML = error.textContent = progress.textContent = "";
  }
  q.value = sessionStorage.draft = text ?? q.value;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (q.value !== history.state?.q || source.value !== history.state.source) {
    history.pushState({ q: q.value, source: source.value }, "");
  }
  translate();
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
