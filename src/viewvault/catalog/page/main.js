// Keeps the page in step with the address, and owns the keys that work everywhere.

const main = byId("main");
const shown = { object: null, column: null, light: null };

/** A narrow screen has room for the results or the details. */
const showPane = (pane) => (document.body.dataset.pane = pane);
const focusTitle = () => main.querySelector("h1").focus({ preventScroll: true });
const focusGraph = () => main.querySelector(".graph [tabindex='0']")?.focus();

function update() {
  const route = readRoute();
  const object = objectsByName.get(route.object);
  const isNew = route.object !== shown.object;
  const isNewColumn = route.column !== shown.column;
  const isFirst = shown.object === null;
  const wasInGraph = document.activeElement.closest(".graph");
  Object.assign(shown, { object: route.object, column: route.column });

  showPane(route.q && !route.object ? "results" : "details");
  searchBox.value = route.q;
  showResults(route.q);
  const name = object && fullName({ object, path: route.column });
  document.title = `${name ? `${name} · ` : ""}${project} catalog`;
  if (isNew) {
    shown.light = object ? showObject(main, object) : showOverview(main, route.object);
    main.scrollTop = 0;
  }
  if (isNew || isNewColumn) shown.light?.(route.column);
  if (isFirst) return;

  if (!object && route.q) searchBox.focus();
  else if (object && (wasInGraph || (!isNew && isNewColumn))) focusGraph();
  else focusTitle();
}

function typed() {
  // One search is one step for Back, however many keys it took.
  const route = readRoute();
  go({ ...route, q: searchBox.value }, { replace: Boolean(route.q && searchBox.value) });
  showPane(searchBox.value ? "results" : "details");
  showResults(searchBox.value);
}

/** Undo one thing: the search, being in the search box, or the lit column. */
function backOut(target) {
  if (target === searchBox && searchBox.value) {
    searchBox.value = "";
    typed();
  } else if (target === searchBox) {
    focusTitle();
  } else if (shown.column) {
    go({ ...readRoute(), column: "" });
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
    backOut(target);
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
