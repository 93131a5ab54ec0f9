// The catalog, as __init__.py packed it, with positions turned into references.

const project = byId("project").textContent;
const objects = JSON.parse(byId("objects").textContent);
const objectsByName = new Map(objects.map((object) => [object.name, object]));

objects.forEach((object, position) => {
  object.position = position;
  object.dependants = [];
  object.sources = object.sources.map((source) => objects[source]);
  object.columns = object.columns.map(([path, type, description, sources]) => ({
    object,
    path,
    type,
    description,
    sources, // [position, path] pairs
  }));
});
for (const object of objects) for (const source of object.sources) source.dependants.push(object);

let sqlLines;

function sqlOf(object) {
  sqlLines ??= byId("sql").textContent.split("\n");
  return JSON.parse(sqlLines[object.position]);
}

/** Lineage can name a column that its object does not list. A stand-in is kept for each. */
function columnOf(object, path) {
  object.byPath ??= new Map(object.columns.map((column) => [column.path, column]));
  if (!object.byPath.has(path)) object.byPath.set(path, { object, path, type: "", sources: [] });
  return object.byPath.get(path);
}

/** The dataset, after its project if that is another one. */
const homeOf = (object) => object.name.slice(0, Math.max(object.name.lastIndexOf("."), 0));
const shortName = (object) => object.name.slice(object.name.lastIndexOf(".") + 1);
const fullName = ({ object, path }) => (path ? `${object.name}.${path}` : object.name);
