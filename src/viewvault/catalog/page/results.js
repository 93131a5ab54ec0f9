// The list of results. Focus stays in the search box while the arrow keys move through it.

const RESULTS_PAGE = 40;
const searchBox = byId("search");
const resultList = byId("results");
const results = { query: null, words: [], hits: [], active: -1 };

function marked(text, words) {
  if (!words.length) return text;
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(${escaped.join("|")})`, "i"));
  return parts.map((part, i) => (i % 2 ? h("mark", {}, part) : part));
}

function excerpt(text, words) {
  const at = words.map((word) => text.toLowerCase().indexOf(word)).find((at) => at >= 0) ?? 0;
  return at > 24 ? `…${text.slice(at - 12, at + 80)}` : text.slice(0, 100);
}

function resultRow(object, position) {
  const { words, hits } = results;
  const { column, text } = reasonFor(object, words);
  return h(
    "a",
    {
      id: `result-${position}`,
      role: "option",
      tabindex: -1,
      href: hrefOf(object, column?.path),
      title: object.name,
      "aria-posinset": position + 1,
      "aria-setsize": hits.length,
    },
    icon(object.kind),
    h("b", {}, marked(shortName(object), words)),
    warning(object),
    h(
      "small",
      {},
      marked(homeOf(object), words),
      column && [" · ", h("code", {}, marked(column.path, words))],
      text && [" · ", marked(excerpt(text, words), words)],
    ),
  );
}

function extendResults() {
  const start = resultList.children.length;
  const page = results.hits.slice(start, start + RESULTS_PAGE);
  resultList.append(...page.map((object, i) => resultRow(object, start + i)));
  markOpenResult();
}

function markOpenResult() {
  const { object } = readRoute();
  [...resultList.children].forEach((row, i) => {
    row.setAttribute("aria-current", results.hits[i].name === object);
  });
}

function activateResult(position) {
  resultList.children[results.active]?.removeAttribute("aria-selected");
  if (position >= resultList.children.length) extendResults();
  const row = resultList.children[position];
  results.active = row ? position : -1;
  row?.setAttribute("aria-selected", true);
  searchBox.setAttribute("aria-activedescendant", row?.id ?? "");
  return row;
}

function showResults(query) {
  if (query === results.query) return markOpenResult();
  const parsed = parseQuery(query);
  const hits = search(parsed);
  Object.assign(results, { query, hits, words: parsed.words });
  resultList.scrollTop = 0;
  fill(resultList);
  extendResults();
  activateResult(query ? 0 : -1);
  const count = plural(hits.length, query ? "result" : "object");
  fill(byId("count"), query && !hits.length ? "Nothing matches. Try fewer words." : count);
}

resultList.addEventListener("scroll", () => {
  const { scrollTop, clientHeight, scrollHeight } = resultList;
  if (scrollTop + 2 * clientHeight > scrollHeight) extendResults();
});

searchBox.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[event.key];
  if (step) {
    event.preventDefault();
    const position = Math.max(0, Math.min(results.active + step, results.hits.length - 1));
    activateResult(position)?.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter") {
    resultList.children[results.active]?.click();
  }
});
