// Finding objects. A plain scan is quick enough, and matches inside words.

const FILTERS = new Map([
  ["is:", (object, value) => object.kind === value || (value === "incomplete" && object.problem)],
  ["in:", (object, value) => homeOf(object).toLowerCase() === value],
]);

const labelText = ([key, value]) => (value ? `${key}:${value}` : key);
const lowerLines = (texts) => texts.join("\n").toLowerCase();

function textsOf(object) {
  return (object.texts ??= {
    id: object.id.toLowerCase(),
    name: object.name.toLowerCase(),
    paths: lowerLines(["", ...object.columns.map((column) => column.path), ""]),
    about: lowerLines([object.description, ...object.labels.map(labelText)]),
    notes: lowerLines(object.columns.map((column) => column.description)),
  });
}

/** How well one word fits an object; 0 if it does not. */
function score({ id, name, paths, about, notes }, word) {
  if (id === word || name === word) return 100;
  if (id.startsWith(word)) return 40;
  if (name.includes(word)) return 30;
  if (paths.includes(word)) return paths.includes(`\n${word}\n`) ? 20 : 10;
  if (about.includes(word)) return 8;
  return notes.includes(word) ? 4 : 0;
}

/** Words that all have to fit. Backticks and the project go, so a name can be pasted from SQL. */
function parseQuery(query) {
  const prefix = `${project.toLowerCase()}.`;
  const terms = query.toLowerCase().match(/\S+/g) ?? [];
  const words = [];
  const filters = [];
  for (const term of terms.map((term) => term.replaceAll("`", ""))) {
    const filter = FILTERS.get(term.slice(0, 3));
    if (filter) filters.push((object) => filter(object, term.slice(3)));
    else words.push(term.startsWith(prefix) ? term.slice(prefix.length) : term);
  }
  return { words: words.filter(Boolean), filters };
}

/** "orders.total" also finds the column total of orders: return the column's part. */
function columnPart({ id, name, paths }, word) {
  if (!word.includes(".")) return "";
  const owner = [name, id].find((owner) => word.startsWith(`${owner}.`));
  const part = owner && word.slice(owner.length + 1);
  return part && paths.includes(`\n${part}`) ? part : "";
}

function search({ words, filters }) {
  const allowed = objects.filter((object) => filters.every((filter) => filter(object)));
  if (!words.length) return allowed;
  const hits = [];
  for (const object of allowed) {
    const texts = textsOf(object);
    const scores = words.map((word) => score(texts, word) || (columnPart(texts, word) ? 50 : 0));
    if (scores.every(Boolean)) hits.push({ object, total: scores.reduce((a, b) => a + b) });
  }
  return hits.sort((a, b) => b.total - a.total).map((hit) => hit.object);
}

/** Why an object was found, where its name does not show it: a column, or a text. */
function reasonFor(object, words) {
  const texts = textsOf(object);
  const found = words.find((word) => !texts.name.includes(word));
  if (!found) return { text: object.description };
  const word = columnPart(texts, found) || found;
  const has = (text) => text?.toLowerCase().includes(word);
  const named =
    object.columns.find(({ path }) => path.toLowerCase() === word) ??
    object.columns.find(({ path }) => has(path));
  if (named) return { column: named };
  const text = [object.description, ...object.labels.map(labelText)].find(has);
  if (text) return { text };
  const column = object.columns.find(({ description }) => has(description));
  return { column, text: column?.description };
}
