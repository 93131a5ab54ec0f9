// Keeps the page in step with the address, and owns the keys that work everywhere.

const main = byId("main");
const open = { object: null, column: null, light: null };

/** A narrow screen has room for the results or the details. */
const showPane = (pane) => (document.body.dataset.pane = pane);
const focusGraph = () => main.querySelector(".graph [tabindex='0']")?.focus();

function update() {
  const route = readRoute();
  const object = objectsByName.get(route.object);
  const isNew = route.object !== open.object;
  const isNewColumn = route.column !== open.column;
  const isFirst = open.object === null;
  const wasInGraph = document.activeElement.closest(".graph");
  Object.assign(open, { object: route.object, column: route.column });

  showPane(route.q && !route.object ? "results" : "details");
  searchBox.value = route.q;
  showResults(route.q);
  const name = object && fullName({ object, path: route.column });
  document.title = `${name ? `${name} · ` : ""}${project} catalog`;
  if (isNew) {
    open.light = object ? showObject(main, object) : showOverview(main, route.object);
    main.scrollTop = 0;
  }
  if (isNew || isNewColumn) open.light?.(route.column);
  if (isFirst) return;

  if (!object && route.q) searchBox.focus();
  else if (object && (wasInGraph || (!isNew && isNewColumn))) focusGraph();
  else main.querySelector("h1").focus({ preventScroll: true });
}

function typed() {
  // One search is one step for Back, however many keys it took.
  const route = readRoute();
  go({ ...route, q: searchBox.value }, { replace: Boolean(route.q && searchBox.value) });
  showPane(searchBox.value ? "results" : "details");
  showResults(searchBox.value);
}

function escape(target) {
  if (target === searchBox && searchBox.value) {
    searchBox.value = "";
    typed();
  } else if (target === searchBox || open.column) {
    go({ ...readRoute(), ...(target !== searchBox && { column: "" }) });
    update();
  }
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target instanceof HTMLInputElement;
  const isChord = event.ctrlKey || event.metaKey;
  if (isChord ? key === "k" : key === "/" && !isTyping) {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  } else if (key === "g" && !isTyping && !isChord) {
    focusGraph();
  } else if (key === "Escape" && !event.isComposing && (!isTyping || target === searchBox)) {
    escape(target);
  }
});

searchBox.addEventListener("input", typed);
searchBox.addEventListener("focus", () => searchBox.value && showPane("results"));
addEventListener("popstate", update);
addEventListener("followed", update);

startTheme();
update();
// Prepare the search once the page is on screen, so that the first key does not wait for it.
requestAnimationFrame(() => setTimeout(() => objects.forEach(textsOf)));
