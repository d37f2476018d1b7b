// Builds the page from nodes. A string only ever becomes a text node, so names stay text.

const present = (children) => children.flat(9).filter((child) => child || child === 0);

function build(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) node[key] = value;
    else if (value != null && value !== false) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const maker = (create) => (selector, attributes, ...children) => {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag || "div");
  if (classes.length) node.classList.add(...classes.filter(Boolean));
  return build(node, attributes, children);
};

// h("p.muted", {title: "..."}, "text", child, [more])
export const h = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
export const fill = (node, ...children) => node.replaceChildren(...present(children));

// Leaves in place the nodes that stay, which so keep their focus and any click in progress.
export function arrange(parent, nodes) {
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  nodes.forEach((node, i) => parent.children[i] === node || parent.insertBefore(node, parent.children[i]));
}

export function setText(node, text) {
  if (node.textContent !== String(text)) node.textContent = text;
}

export const words = (name) => String(name ?? "").replace(/[_.]/g, " ");
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const figure = (value) =>
  typeof value !== "number" ? value ?? "" : String(+value.toFixed(Math.abs(value) < 10 ? 2 : 1));

export function clock(seconds) {
  const whole = Math.ceil(seconds), two = (n) => String(Math.floor(n)).padStart(2, "0");
  return `${Math.floor(whole / 60)}:${two(whole % 60)}`;
}

export function toast(text, kind = "") {
  const note = h(`.toast.${kind}`, { onclick: () => note.remove() }, text);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), kind === "bad" ? 20000 : 4000);
}

// It is disabled while its action runs, so that a double click gives one reward.
export function button(label, action, classes = "", attributes = {}) {
  const node = h(`button.${classes}`, { type: "button", ...attributes }, label);
  node.onclick = async (event) => {
    if (event.detail > 1) return;
    node.disabled = true;
    try {
      await action();
    } finally {
      node.disabled = false;
    }
  };
  return node;
}

export const badge = (text, kind = "") => h(`span.badge.${kind}`, {}, text);
export function countdown(wait) {
  const node = badge(""), end = Date.now() + wait * 1000;
  (function tick(first) {
    const seconds = (end - Date.now()) / 1000;
    setText(node, seconds > 0 ? `start in ${clock(seconds)}` : "start now");
    node.className = `badge ${seconds > 0 ? "warn" : "good"}`;
    if (seconds > 0 && (first || node.isConnected)) setTimeout(tick, 250);
  })(true);
  return node;
}

export const warning = (text, kind = "") =>
  h(`p.warning.${kind}`, {}, text.replace(/run `rig calibrate[^`]*`/, "calibrate it on the Hardware page"));
export const empty = (title, ...text) => h(".empty", {}, h("h2", {}, title), h("p", {}, text));
export const card = (title, ...body) => h("section.card", {}, title && h("h2", {}, title), body);
export const heading = (title, detail, ...tools) =>
  h(".heading", {}, h("h1", {}, title), h("span.muted", {}, detail), h(".tools", {}, tools));

export const subjectLink = (id) => h("a.subject", { href: `#subjects/${encodeURIComponent(id)}` }, id);
export const reportLink = (session, classes = "") =>
  h(`a.${classes}`, { href: `report?${new URLSearchParams({ session })}`, target: "_blank" }, "Report");

export const table = (headers, rows) =>
  h(".scroll", {}, h("table", {},
    h("thead", {}, h("tr", {}, headers.map((header) => h("th", {}, header)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))))));

export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", ...attributes });
// Not type="number", which drops a decimal comma unseen and changes under a mouse wheel.
export const number = (name, attributes) => input(name, { inputmode: "decimal", ...attributes });
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

// Options are values, or [value, label] pairs.
export const select = (name, options, chosen, attributes = {}) =>
  h("select", { name, ...attributes }, options.map((option) => {
    const [value, label] = Array.isArray(option) ? option : [option, option];
    return h("option", { value, selected: value === chosen }, label);
  }));

// Shows a form, and gives what `submit` returned, or undefined if it was cancelled. An error
// keeps it open with the message. It is not modal, so that Stop all stays within reach.
export function ask(title, body, label, submit, classes = "primary") {
  return new Promise((resolve) => {
    const under = [...document.querySelectorAll("main, .veil")].at(-1);
    const problem = h("p.warning.bad", { role: "alert", hidden: true });
    const go = h(`button.solid.${classes}`, {}, label);
    const close = (result) => {
      veil.remove();
      under.inert = false;
      resolve(result);
    };
    const cancel = button("Cancel", () => close());
    const form = h("form.dialog", { role: "dialog", "aria-label": title },
      h("h2", {}, title), h(".body", {}, body), problem, h(".tools", {}, cancel, label && go));
    form.onsubmit = async (event) => {
      event.preventDefault();
      go.disabled = cancel.disabled = true;
      try {
        close((await submit(Object.fromEntries(new FormData(form)))) ?? true);
      } catch (error) {
        problem.textContent = error.message;
        problem.hidden = !error.message;
        go.disabled = cancel.disabled = false;
      }
    };
    const veil = h(".veil", { onkeydown: ({ key }) => key === "Escape" && cancel.click() }, form);
    under.inert = true;
    document.body.append(veil);
    // An Enter that was meant for something else must not agree to a warning.
    const safe = label && !form.querySelector(".body .warning") ? go : cancel;
    (form.querySelector("input, select") ?? safe).focus();
  });
}

// Whoever is at the console, remembered until the tab closes.
export function operatorField(required = true) {
  const oninput = ({ target }) => sessionStorage.setItem("operator", target.value);
  const value = sessionStorage.getItem("operator");
  return field("Your name", input("operator", { required, value, oninput }));
}

const written = (value) => (value === null ? "off" : typeof value === "object" ? JSON.stringify(value) : String(value));

export const settingFields = (settings) =>
  h(".fields", {}, Object.entries(settings).map(([name, value]) => field(name, input(name, { value: written(value) }))));

export const changed = (settings, values) =>
  Object.fromEntries(Object.entries(values).filter(([name, text]) => text !== written(settings[name])));
