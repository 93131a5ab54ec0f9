// The address holds what is worth sharing: #object=…&column=…&q=…

function readRoute(hash = location.hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  const [object, column, q] = ["object", "column", "q"].map((key) => parameters.get(key) ?? "");
  return { object, column, q };
}

const hashOf = (route) =>
  `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;

const hrefOf = (object, column) => hashOf({ object: object.name, column });

function go(route, { replace = false } = {}) {
  const same = hashOf(route) === hashOf(readRoute());
  history[replace || same ? "replaceState" : "pushState"](null, "", hashOf(route));
}

/** Open a link. One to an object keeps the search, so that the results stay in place. */
function follow(link) {
  const route = readRoute(link.hash);
  go(route.object ? { ...route, q: readRoute().q } : route);
  dispatchEvent(new Event("followed"));
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  follow(link);
});

const objectLink = (object, column) =>
  h(
    "a",
    { href: hrefOf(object, column) },
    icon(object.kind),
    h("span", {}, fullName({ object, path: column })),
    warning(object),
  );
