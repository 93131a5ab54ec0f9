// Building elements. Strings only ever become text nodes, so users' text stays text.

const byId = (id) => document.getElementById(id);

/** Replace an element's children. Falsy ones are left out, which allows `test && child`. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const icon = (name, label = name) =>
  svg(
    "svg",
    { class: `icon ${name}`, role: "img", "aria-label": label },
    svg("use", { href: `#icon-${name}` }),
  );

const warning = (object) => object.problem && icon("problem", "incomplete lineage");
const number = (count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const announce = (text) => fill(byId("announcer"), text);

function section(title, count, ...children) {
  const heading = h("h2", {}, title, count != null && [" ", h("small", {}, number(count))]);
  return h("section", { "aria-label": title }, heading, children);
}

function copyButton(label, text) {
  async function onclick() {
    try {
      await navigator.clipboard.writeText(text());
      fill(button, "Copied");
    } catch {
      fill(button, "Cannot copy here");
    }
    announce(button.textContent);
    setTimeout(() => fill(button, label), 1500);
  }
  const button = h("button", { onclick }, label);
  return button;
}

/** A list that stays quick at any length: it comes a page at a time, with a filter. */
function longList(label, items, textOf, draw, pageSize = 10) {
  if (!items.length) return h("p", { class: "muted" }, "None known.");
  const list = h("ul", { class: "rows" });
  let matching = items;
  function extend(count) {
    const start = list.children.length;
    list.append(...matching.slice(start, start + count).map((item) => h("li", {}, draw(item))));
    const left = matching.length - list.children.length;
    fill(more, `Show more (${number(left)} left)`).hidden = !left;
    return list.children[start];
  }
  function oninput({ target }) {
    const wanted = target.value.trim().toLowerCase();
    matching = items.filter((item) => textOf(item).toLowerCase().includes(wanted));
    fill(list);
    extend(pageSize);
    announce(`${number(matching.length)} found`);
  }
  const more = h("button", { onclick: () => extend(200).querySelector("a").focus() });
  const name = `Filter ${label}`;
  const filter = h("input", { type: "search", "aria-label": name, placeholder: name, oninput });
  extend(pageSize);
  return [items.length > pageSize && filter, list, more];
}
