// One body's visits, findings and mends. Each button names its subject by code, so a stale page cannot mend another.
const element = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });

export function showCase({ case: sheet, refusal }, ask) {
  document.querySelector("#refusal").textContent = refusal ?? "";
  if (refusal) document.querySelector("#refusal").scrollIntoView({ block: "nearest" });

  // `questions` has what to ask for each field of the mend.
  function button(label, mend, questions = {}) {
    const made = element("button", label);
    made.onclick = () => {
      const answers = {};
      for (const [field, question] of Object.entries(questions)) {
        if (!(answers[field] = prompt(question))) return;
      }
      if (Object.keys(answers).length || confirm(`${sheet.body}: ${label}?`)) {
        ask({ mend: { body: sheet.body, ...mend, ...answers }, case: sheet.body });
      }
    };
    return made;
  }

  function card(className, text, ...buttons) {
    const made = element("article", "", className);
    made.append(element("p", text), ...buttons.filter(Boolean));
    return made;
  }

  function* visitCards({ code, standing, what, kit, when, captures }) {
    const text = `${what} · ${kit} · ${when ? `${when.slice(0, 16).replace("T", " ")} UTC` : "time unknown"} · ${code}`;
    if (standing === "void") return yield card(standing, text);
    const more = element("details");
    more.append(element("summary", "One eye only"));
    for (const { code, side, what } of captures.filter((capture) => !capture.voided)) {
      const value = side === "right" ? "left" : "right";
      more.append(card("", what,
        button(`It is the ${value} eye`, { action: "side", code, value }),
        button("Refile this eye", { action: "refile", code }, { value: "The right number" }),
        button("Void this eye", { action: "void", code })));
    }
    yield card(standing, text,
      button("Refile", { action: "refile", code }, { value: "The right number" }),
      button("Void", { action: "void", code }),
      button("Correct hours", { action: "hours", code }, { value: "Hours since death at this visit, or unknown" }),
      ["unplaced", "disputed"].includes(standing) && button("It is this body", { action: "place", code }, { reason: "How do you know?" }),
      captures.length && more);
  }

  document.querySelector("#case").replaceChildren(...(sheet ? [
    element("h2", [sheet.body, ...sheet.aliases].join(", also ")),
    ...sheet.findings.filter(({ state }) => state === "open").map(({ code, kind, blocks, what }) =>
      card("finding", blocks ? `Nobody passes: ${what}` : what,
        kind !== "two people" && button("It needs no mend", { action: "resolve", code }, { reason: "Why not?" }))),
    ...sheet.visits.flatMap((visit) => [...visitCards(visit)]),
    ...sheet.mends.map(({ code, what }) => card("", what, button("Withdraw", { action: "withdraw", code }))),
    button("One body with another number", { action: "join" }, { value: "Its other number" }),
    button("Release on other evidence", { action: "release" }, { value: "Who receives it?", reason: "On what evidence?" }),
  ] : []));
}
