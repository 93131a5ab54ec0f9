// Drawing the lineage graph. The browser lays the cards out, and the edges follow them.

const CARD_ROWS = 12;
const ARROW = "h3m-4 -3.5l4 3.5l-4 3.5";

function cardColumns(object, isFocus, traced) {
  const lit = traced?.lit.get(object) ?? [];
  const all = isFocus ? [...new Set([...object.columns, ...lit])] : lit;
  const kept = new Set([...new Set([...lit, ...all])].slice(0, CARD_ROWS));
  return { lit, shown: all.filter((column) => kept.has(column)), left: all.length - kept.size };
}

/** `anchors` learns which element stands for each object and column. */
function card({ object, lane }, traced, anchors) {
  const { lit, shown, left } = cardColumns(object, lane === 0, traced);
  const title = object.problem ? `${object.name}: ${object.problem}` : object.name;
  const head = h(
    "a",
    { class: "head", href: hrefOf(object), title, "aria-label": title },
    icon(object.kind),
    h("b", {}, shortName(object)),
    warning(object),
    h("small", {}, homeOf(object)),
  );
  anchors.set(object, head);
  anchors.set(columnOf(object, ""), head); // a routine's result
  const rows = shown
    .filter(({ path }) => path)
    .map((column) => {
      const isOpen = column === traced?.column;
      const attributes = {
        class: lit.includes(column) ? "row lit" : "row",
        href: hrefOf(object, isOpen ? "" : column.path),
        title: `${column.path} ${column.type}`,
        "aria-label": fullName(column),
        "aria-current": isOpen,
      };
      anchors.set(column, h("a", attributes, column.path));
      return anchors.get(column);
    });
  const state = lane === 0 ? "focus" : traced && !lit.length ? "dim" : "";
  const rest = left > 0 && h("small", { class: "row" }, `and ${number(left)} more`);
  return h("div", { class: `card ${state}` }, head, rows, rest);
}

/** A curve out of the right of one element, through any gaps, into the left of the last. */
function edge(elements, origin, className) {
  const [first, ...rest] = elements.map((element) => {
    const { left, right, top, height } = element.getBoundingClientRect();
    return { left: left - origin.x, right: right - origin.x, y: top + height / 2 - origin.y };
  });
  const end = rest.at(-1);
  if (end.left < first.right) {
    // A cycle's edge goes back over the top of every card.
    const d = `M${first.right} ${first.y}h14V10H${end.left - 14}V${end.y}h9${ARROW}`;
    return svg("path", { d, class: `back ${className}` });
  }
  let d = `M${first.right} ${first.y}`;
  let from = first;
  for (const to of rest) {
    const middle = (from.right + to.left) / 2;
    d += `C${middle} ${from.y} ${middle} ${to.y} ${to.left - 5} ${to.y}`;
    d += to === end ? ARROW : `H${to.right}`;
    from = to;
  }
  return svg("path", { d, class: className });
}

function drawEdges(canvas, routes, traced, anchors) {
  const origin = canvas.getBoundingClientRect();
  const key = (from, to) => `${from.position} ${to.position}`;
  const byEnds = new Map(routes.map((route) => [key(route[0].object, route.at(-1).object), route]));
  const plain = new Set(routes);
  const lit = [];
  for (const [from, to] of traced?.edges ?? []) {
    if (!anchors.has(from) || !anchors.has(to)) continue;
    const route = byEnds.get(key(from.object, to.object)) ?? [];
    const stops = [from, ...route.slice(1, -1), to];
    plain.delete(route);
    lit.push(
      edge(
        stops.map((stop) => anchors.get(stop)),
        origin,
        "lit",
      ),
    );
  }
  const paths = [...plain].map((route) =>
    edge(
      route.map((slot) => anchors.get(slot.object ?? slot)),
      origin,
      traced ? "dim" : "",
    ),
  );
  fill(canvas.querySelector(".edges"), paths, lit);
}

/** The graph is one stop for Tab. Arrow keys move inside it. */
function moveInGraph(event) {
  const lane = event.target.closest(".lane");
  if (!lane || !event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
  event.preventDefault();
  const stops = (lane) => [...(lane?.querySelectorAll("a, button") ?? [])];
  const top = (element) => element.getBoundingClientRect().top;
  const distance = (element) => Math.abs(top(element) - top(event.target));
  const nearest = (lane) => stops(lane).sort((a, b) => distance(a) - distance(b))[0];
  const beside = (step) => stops(lane)[stops(lane).indexOf(event.target) + step];
  const moves = {
    ArrowLeft: () => nearest(lane.previousElementSibling),
    ArrowRight: () => nearest(lane.nextElementSibling),
    ArrowUp: () => beside(-1),
    ArrowDown: () => beside(1),
  };
  moves[event.key]()?.focus();
}

function dragToPan({ currentTarget: frame, pointerType, buttons, movementX, movementY }) {
  const isHeld = pointerType === "mouse" && buttons === 1 && frame.firstChild.matches(":active");
  if (isHeld) frame.scrollBy(-movementX, -movementY);
}

/** Draw into `frame`, which must already be in the document. */
function showGraph(frame, focus, traced, extra = new Map()) {
  const { lanes, routes, cuts } = arrange(focus, extra, traced?.lit ?? new Map());
  const anchors = new Map();

  function slotElement(slot) {
    if (slot.object) return card(slot, traced, anchors);
    anchors.set(slot, h("div", { class: "gap" }));
    return anchors.get(slot);
  }

  function moreButton({ lane, count }) {
    function onclick() {
      extra.set(lane, (extra.get(lane) ?? 0) + 3 * RING_SIZE);
      const drawn = showGraph(frame, focus, traced, extra);
      const added = [...drawn.keys()].find((key) => key.name && !anchors.has(key));
      drawn.get(added)?.focus();
    }
    return h(
      "button",
      { onclick },
      `${number(count)} more ${lane < 0 ? "upstream" : "downstream"}`,
    );
  }

  function laneElement([lane, slots]) {
    const side = lane < 0 ? "upstream" : "downstream";
    const label = lane ? `${plural(Math.abs(lane), "step")} ${side}` : "This object";
    const more = cuts.filter((cut) => cut.lane === lane).map(moreButton);
    return h(
      "div",
      { class: "lane", role: "group", "aria-label": label },
      slots.map(slotElement),
      more,
    );
  }

  const edges = svg("svg", { class: "edges", "aria-hidden": "true" });
  const canvas = h("div", { class: "canvas" }, edges, lanes.map(laneElement));
  const hadFocus = frame.contains(document.activeElement);
  fill(frame, canvas);
  drawEdges(canvas, routes, traced, anchors);

  let tabStop = anchors.get(traced?.column) ?? anchors.get(focus);
  for (const stop of canvas.querySelectorAll("a, button"))
    stop.tabIndex = stop === tabStop ? 0 : -1;
  canvas.addEventListener("focusin", ({ target }) => {
    tabStop.tabIndex = -1;
    (tabStop = target).tabIndex = 0;
  });
  if (hadFocus) tabStop.focus({ preventScroll: true });
  return anchors;
}

const graphFrame = () =>
  h("div", {
    class: "graph",
    role: "group",
    "aria-label": "Lineage graph. Arrow keys move, Enter opens.",
    onkeydown: moveInGraph,
    onpointermove: dragToPan,
  });

function centreGraph(frame) {
  const middle = ({ x, y, width, height }) => [x + width / 2, y + height / 2];
  const [x, y] = middle(frame.querySelector(".focus").getBoundingClientRect());
  const [frameX, frameY] = middle(frame.getBoundingClientRect());
  frame.scrollBy(x - frameX, y - frameY);
}
