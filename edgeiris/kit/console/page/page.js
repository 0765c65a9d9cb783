import { showCase } from "./mending.js";

const $ = (selector) => document.querySelector(selector);
const all = (selector) => document.querySelectorAll(selector);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const CLOCKS = { network: "the network", gps: "GPS", phone: "a phone" };
const DIFFERS = { phone: 60, gps: 10 * 365 * 86400 }; // Seconds by which a phone must differ to be believed over each.
let csrf = "", body = null, voidQuestion = "", asked = 0, shown = 0, offered = 0;

async function ask(command) {
  const turn = ++asked;
  const post = { method: "POST", headers: { "X-CSRF-Token": csrf }, body: JSON.stringify(command) };
  try {
    const response = await fetch("state", { signal: AbortSignal.timeout(5000), ...(command && post) });
    $("#login").hidden = response.status !== 401;
    $("main").hidden = response.status === 401;
    if (response.status === 401) return;
    const state = await response.json();
    csrf = response.headers.get("X-CSRF-Token");
    if (turn > shown) show(state);
    if (command?.case) showCase(state, ask);
  } catch {
    // An old result must never stand for the body that is being worked on now.
    if (command?.case) showCase({ refusal: "No contact with the kit. Open the body again to see whether that was saved." });
    report("fault", "No contact with the kit", "", ["What this page last showed may be out of date."]);
  }
  shown = Math.max(shown, turn);
}

function report(signal, headline, about, lines) {
  $("#report").className = signal;
  $("#headline").textContent = headline;
  $("#about").textContent = about ?? "";
  list("#lines", lines);
}

function list(selector, lines) {
  $(selector).replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

// A kit that knows no time takes this phone's unasked. After that only on request, or two phones would take turns.
function showClock({ clock, unix_seconds }) {
  if (clock === "unset" && Date.now() - offered > 5000) offerTime();
  $("#clock").textContent = clock === "unset"
    ? "The kit does not know the time. Check this phone's date."
    : `Kit's time: ${new Date(unix_seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}, by ${CLOCKS[clock]}`;
  $("#clock").className = clock;
  $("#set-clock").hidden = !["phone", "gps"].includes(clock) || Math.abs(unix_seconds - Date.now() / 1000) < DIFFERS[clock];
}

function offerTime() {
  offered = Date.now();
  ask({ time: offered / 1000 });
}

function show(state) {
  body = state.body;
  voidQuestion = body === null
    ? `Void a visit that is already on file${state.about === null ? ", the last one" : ` under ${state.about}`}?`
    : `Take back the tag ${body}, and what was captured just now?`;
  report(state.signal, state.headline, state.about, state.lines);
  list("#failures", Object.values(state.failures));
  showClock(state);
  $("#kit").textContent = `${state.kit}${state.exercise ? " · EXERCISE" : ""} · ${state.purpose}`;
  $("#link").textContent = state.in_touch ? "gallery in touch" : "no link";
  $("#idle").hidden = body !== null;
  $("#busy").hidden = body === null;
  $("#capture").textContent = state.capturing ? "Hold still… keep it now" : `Capture ${state.side} eye`;
  $("#advice").textContent = state.advice.slice(0, 2).join(" · ");
  $("#focus").value = state.focus;
  $("#hours").placeholder = state.hours_since_death ?? "unknown";
  $("#operator").placeholder = state.operator;
  for (const button of all("button[data-action]")) {
    button.setAttribute("aria-pressed", [state.purpose, state.side].includes(button.dataset.action));
  }
  const owed = Object.entries(state.unsent).filter(([, count]) => count);
  const words = owed.map(([name, count]) => `${count} ${name.replace("_", " ")}`).join(", ");
  $("#unsent").textContent = words ? `Only on this kit: ${words}` : "The gallery has everything.";
}

async function nextFrame() {
  const view = $("#view"), old = view.src;
  const response = body === null ? null : await fetch("view").catch(() => null);
  if (response?.status === 200) view.src = URL.createObjectURL(await response.blob());
  else view.removeAttribute("src");
  URL.revokeObjectURL(old);
}

for (const button of all("button[data-action]")) {
  button.onclick = () => ask({ action: button.dataset.action, value: button.dataset.value ?? "" });
}
for (const form of all("form[data-action]")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    ask({ action: form.dataset.action, value: form.elements.value.value });
    form.reset();
  };
}
$("#set-clock").onclick = offerTime;
$("#void").onclick = () => confirm(voidQuestion) && ask({ action: "void" });
$("#look-up").onsubmit = (event) => {
  event.preventDefault();
  ask({ case: event.target.elements.value.value });
};
$("#login").onsubmit = async (event) => {
  event.preventDefault();
  const value = event.target.elements.password.value;
  const response = await fetch("login", { method: "POST", body: JSON.stringify({ value }) });
  $("#login-error").textContent = await response.text();
  event.target.reset();
  ask();
};

for (const [step, ms] of [[ask, 200], [nextFrame, 33]]) {
  (async () => { for (;;) await Promise.all([step().catch(() => {}), pause(ms)]); })();
}
