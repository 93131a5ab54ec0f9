// One object's page.

const notice = (title, text) =>
  h(
    "div",
    { class: "notice" },
    icon("problem", "warning"),
    h("p", {}, h("b", {}, title), " ", text),
  );

function summary(object) {
  const label = (pair) =>
    h("a", { class: "chip", href: hashOf({ q: labelText(pair) }) }, labelText(pair));
  const home = homeOf(object);
  return h(
    "div",
    { class: "summary" },
    h(
      "h1",
      { tabindex: -1 },
      home && [h("a", { href: hashOf({ q: `in:${home}` }) }, home, "."), h("wbr")],
      shortName(object),
    ),
    copyButton("Copy link", () => location.href),
    h(
      "p",
      { class: "chips" },
      h("span", { class: `chip ${object.kind}` }, icon(object.kind), object.type.toLowerCase()),
      object.labels.map(label),
    ),
    object.description && h("p", { class: "description" }, object.description),
    object.problem && notice("Lineage is incomplete.", object.problem),
  );
}

function columnRow({ object, path, type, description, sources }) {
  const cut = path.lastIndexOf(".") + 1;
  const name = [cut > 0 && h("span", { class: "muted" }, path.slice(0, cut)), path.slice(cut)];
  const links = sources.slice(0, 3).map(([position, path]) => objectLink(objects[position], path));
  const rest = sources.length - links.length;
  const more = rest > 0 && h("a", { href: hrefOf(object, path) }, `and ${number(rest)} more`);
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, h("a", { href: hrefOf(object, path) }, name)),
    h("td", { class: "type" }, type),
    h("td", { class: "note" }, description),
    h("td", { class: "from" }, links, more),
  );
}

function columnSection({ columns }) {
  if (!columns.length) return null;
  const titles = ["Name", "Type", "Description", "Made from"];
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      titles.map((title) => h("th", { scope: "col" }, title)),
    ),
  );
  const table = h("table", {}, head, h("tbody", {}, columns.map(columnRow)));
  return section("Columns", columns.length, h("div", { class: "columns panel" }, table));
}

function neighbours(title, items) {
  const list = longList(
    title.toLowerCase(),
    items,
    ({ name }) => name,
    (item) => objectLink(item),
  );
  return section(title, items.length, list);
}

/** The lit lineage in words. Unlike the graph, it leaves nothing out. */
function traceSummary({ column, upstream, downstream, lit }) {
  const link = ({ object, path }) => objectLink(object, path);
  const list = (title, columns) =>
    section(title, columns.length, longList("columns", columns, fullName, link, 5));
  // A dependant whose lineage is unknown may read the column without being lit.
  const near = [column, ...downstream].flatMap(({ object }) => object.dependants);
  const doubtful = [...new Set([...lit.keys(), ...near])].filter(({ problem }) => problem);
  const names = doubtful
    .slice(0, 3)
    .map(({ name }) => name)
    .join(", ");
  const others = doubtful.length > 3 ? ` and ${number(doubtful.length - 3)} more` : "";
  return h(
    "div",
    { class: "trace panel" },
    h(
      "p",
      {},
      h("code", {}, column.path),
      h("span", { class: "type" }, column.type),
      column.description,
    ),
    h("a", { class: "button", href: hrefOf(column.object) }, "Clear"),
    h("div", { class: "pair" }, list("Comes from", upstream), list("Feeds", downstream)),
    names && notice("There may be more.", `The lineage of ${names}${others} is incomplete.`),
  );
}

/** Fill `main`, and return a function that lights a column without redrawing the rest. */
function showObject(main, object) {
  const frame = graphFrame();
  const below = h("div");
  fill(
    main,
    summary(object),
    section("Lineage", null, frame, below),
    columnSection(object),
    sqlSection(object),
    h(
      "div",
      { class: "pair" },
      neighbours("Sources", object.sources),
      neighbours("Dependants", object.dependants),
    ),
  );
  return (path) => {
    const isRead = () => readersIn(object).some(([read]) => read === path);
    const isKnown = path && (object.columns.some((column) => column.path === path) || isRead());
    const traced = isKnown ? trace(columnOf(object, path)) : null;
    const hint = object.columns.length > 0 && "Choose a column to light its lineage.";
    if (traced) fill(below, traceSummary(traced));
    else if (path) fill(below, notice("No such column.", `${object.name} has no column ${path}.`));
    else fill(below, hint && h("p", { class: "hint" }, hint));
    main.querySelectorAll("tbody tr").forEach((row, i) => {
      row.classList.toggle("lit", object.columns[i].path === path);
    });
    showGraph(frame, object, traced);
    centreGraph(frame);
    if (traced) {
      const { upstream, downstream } = traced;
      announce(
        `${path} comes from ${plural(upstream.length, "column")} and feeds ${downstream.length}.`,
      );
    }
  };
}
