// The front page: what the project holds, and ways into it.

const KEYS = [
  [["/"], "Search"],
  [["↑", "↓", "Enter"], "Choose a result"],
  [["g"], "Go to the graph, then move with the arrows"],
  [["Esc"], "Clear the search or the column"],
];

function tile(name, filter, label) {
  const count = search(parseQuery(filter)).length;
  const link = { class: "tile panel", href: hashOf({ q: filter }) };
  return count > 0 && h("a", link, icon(name), h("b", {}, number(count)), label(count));
}

function datasetList() {
  const sizes = new Map();
  for (const home of objects.map(homeOf)) sizes.set(home, (sizes.get(home) ?? 0) + 1);
  const row = ([home, size]) =>
    h(
      "a",
      { href: hashOf({ q: `in:${home}` }) },
      h("span", {}, home),
      h("small", {}, plural(size, "object")),
    );
  return section(
    "Datasets",
    sizes.size,
    longList("datasets", [...sizes], ([home]) => home, row),
  );
}

function mostRead() {
  const read = objects.filter(({ dependants }) => dependants.length);
  read.sort((a, b) => b.dependants.length - a.dependants.length);
  function row(object) {
    const link = objectLink(object);
    link.append(h("small", {}, plural(object.dependants.length, "dependant")));
    return link;
  }
  return section("Most depended on", null, longList("objects", read.slice(0, 10), null, row));
}

/** `missing` is the name in a link that leads nowhere. */
function showOverview(main, missing) {
  const kindTile = (kind) => tile(kind, `is:${kind}`, (count) => (count === 1 ? kind : `${kind}s`));
  const keyRow = ([keys, meaning]) => [
    h(
      "dt",
      {},
      keys.map((key) => h("kbd", {}, key)),
    ),
    h("dd", {}, meaning),
  ];
  fill(
    main,
    h("h1", { tabindex: -1 }, project),
    missing && notice("Not in this catalog.", `${missing} may have been renamed or removed.`),
    h(
      "div",
      { class: "tiles" },
      ["table", "view", "routine"].map(kindTile),
      tile("problem", "is:incomplete", () => "with incomplete lineage"),
    ),
    h("div", { class: "pair" }, datasetList(), mostRead()),
    section("Keys", null, h("dl", { class: "keys" }, KEYS.map(keyRow))),
  );
}
