// Showing SQL in colour, with links to the objects it reads.

const COLOURED_LENGTH = 100_000; // beyond this, more elements would make the page slow

const KEYWORDS = new Set(
  `all and any array as asc begin between by call case cast create cross declare default delete desc
  distinct else end except exists extract false following for from full function group having if
  ignore in inner insert intersect interval into is join language left like limit matched
  materialized merge not null nulls offset on options or order outer over partition pivot preceding
  procedure qualify range recursive replace return returns right rollup rows select set struct table
  then true unbounded union unnest unpivot update using values view when where window with`.split(
    /\s+/,
  ),
);

const TOKEN = new RegExp(
  [
    /(?<comment>(?:--|#).*|\/\*[^]*?(?:\*\/|$))/,
    /(?<string>[rb]{0,2}(?<quote>'''|"""|'|")(?:\\[^]|[^\\])*?(?:\k<quote>|$))/,
    /(?<number>\d[\w.]*)/,
    /(?<name>(?:`[^`\n]*`|[a-z_]\w*)(?:\.(?:`[^`\n]*`|\w+))*)(?=(?<call>\()|)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gi",
);

function nameToken(text, isCall, object) {
  const name = text.replaceAll("`", "");
  const local = name.startsWith(`${project}.`) ? name.slice(project.length + 1) : name;
  const target = objectsByName.get(isCall ? `${local}()` : local);
  if (object.sources.includes(target)) return h("a", { href: hrefOf(target) }, text);
  if (KEYWORDS.has(text.toLowerCase())) return h("span", { class: "keyword" }, text);
  return isCall ? h("span", { class: "call" }, text) : text;
}

function coloured(sql, object) {
  const parts = [];
  let end = 0;
  for (const { 0: text, index, groups } of sql.slice(0, COLOURED_LENGTH).matchAll(TOKEN)) {
    const kind = ["comment", "string", "number"].find((kind) => groups[kind]);
    const token = kind ? h("span", { class: kind }, text) : nameToken(text, groups.call, object);
    if (token === text) continue;
    parts.push(sql.slice(end, index), token);
    end = index + text.length;
  }
  return [parts, sql.slice(end)];
}

function sqlSection(object) {
  const sql = sqlOf(object);
  if (!sql) return null;
  const numbers = sql
    .trimEnd()
    .split("\n")
    .map((_, i) => i + 1);
  return section(
    "SQL",
    null,
    copyButton("Copy SQL", () => sql),
    h(
      "div",
      { class: "sql panel", tabindex: 0, role: "group", "aria-label": `SQL of ${object.name}` },
      h("pre", { class: "numbers", "aria-hidden": "true" }, numbers.join("\n")),
      h("pre", {}, h("code", {}, coloured(sql, object))),
    ),
  );
}
