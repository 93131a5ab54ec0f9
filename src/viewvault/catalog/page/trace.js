// Following a column to everything it comes from, and everything it feeds.

const isInside = (path, outer) => path.startsWith(`${outer}.`);

/** A record without sources takes its fields'; a field without any takes its record's. */
function sourcesOf({ object, path, sources }) {
  if (!sources.length) {
    const related = (other) => isInside(other.path, path) || isInside(path, other.path);
    sources = object.columns.filter(related).flatMap((other) => other.sources);
  }
  return [...new Set(sources.map(([position, path]) => columnOf(objects[position], path)))];
}

/** [path, column that reads it] pairs. The first call works them out for every object. */
function readersIn(object) {
  if (!object.readers) {
    for (const each of objects) each.readers = [];
    for (const column of objects.flatMap((each) => each.columns)) {
      for (const [position, path] of column.sources) objects[position].readers.push([path, column]);
    }
  }
  return object.readers;
}

/** Reading a record reads its fields, and reading a field reads a part of its record. */
function readersOf({ object, path }) {
  const reading = (test) =>
    readersIn(object)
      .filter(([read]) => test(read))
      .map(([, column]) => column);
  const direct = reading((read) => read === path || isInside(read, path));
  // A record that is passed on field by field would also light this field's siblings.
  const isCovered = (record) =>
    direct.some((field) => field.object === record.object && isInside(field.path, record.path));
  const whole = path.includes(".") ? reading((read) => isInside(path, read)) : [];
  return [...new Set([...direct, ...whole.filter((record) => !isCovered(record))])];
}

/** Every column that `next` leads to, nearest first, and the steps between them. */
function walk(start, next) {
  const seen = new Set([start]);
  const steps = [];
  for (const column of seen) {
    for (const other of next(column)) {
      steps.push([column, other]);
      seen.add(other);
    }
  }
  return { columns: [...seen].slice(1), steps };
}

function trace(column) {
  const up = walk(column, sourcesOf);
  const down = walk(column, readersOf);
  const lit = new Map();
  for (const each of new Set([column, ...up.columns, ...down.columns])) {
    if (!lit.has(each.object)) lit.set(each.object, []);
    lit.get(each.object).push(each);
  }
  // Both walks go round a cycle, and its edges are wanted once.
  const walkedUp = new Set([column, ...up.columns]);
  const onward = down.steps.filter(([, to]) => !walkedUp.has(to));
  const edges = [...up.steps.map(([to, from]) => [from, to]), ...onward];
  return { column, upstream: up.columns, downstream: down.columns, lit, edges };
}
