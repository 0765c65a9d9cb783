// Forms post JSON to the API, and lists refresh themselves as records arrive.
const { csrf, changes } = document.body.dataset;

export async function post(form, url, content, then) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": csrf };
  const button = form.querySelector("button:not([type])");
  button.disabled = true;
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(content) }).catch(() => null);
  if (response?.ok) return then ? location.assign(then) : location.reload();
  button.disabled = false;
  const alert = form.querySelector("[role=alert]") ?? form.appendChild(document.createElement("p"));
  alert.role = "alert";
  alert.textContent = (await response?.json().catch(() => null))?.detail ?? "The gallery did not answer. Nothing was saved.";
}

for (const form of document.querySelectorAll("form[data-post]")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    post(form, form.dataset.post, Object.fromEntries(new FormData(form)), form.dataset.then);
  };
}
document.querySelector("#print")?.addEventListener("click", () => print());

if (changes) {
  setInterval(async () => {
    const typing = [...document.querySelectorAll("input:not([type])")].some((input) => input.value) || document.querySelector("details[open]");
    if (typing || document.hidden) return;
    const response = await fetch("/api/changes").catch(() => null);
    if (response?.ok && (await response.text()) !== changes) location.reload();
  }, 5000);
}
