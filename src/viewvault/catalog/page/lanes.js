// Which objects the graph shows, and where. Lane 0 holds the open object, and sources
// are in negative lanes.

const RINGS_SHOWN = 3;
const RING_SIZE = 6;

/** Objects by distance on one side, each ring cut to its limit. Lit ones go first. */
function pickSide(focus, side, next, { extra, lit, taken }) {
  const shown = new Set();
  const cut = [];
  let ring = [focus];
  for (let distance = 1; ring.length; distance++) {
    const lane = side * distance;
    const all = [...new Set(ring.flatMap(next))].filter((object) => !taken.has(object));
    const limit = (distance <= RINGS_SHOWN ? RING_SIZE : 0) + (extra.get(lane) ?? 0);
    ring = all.sort((a, b) => lit.has(b) - lit.has(a)).slice(0, limit);
    for (const object of all) taken.add(object);
    for (const object of ring) shown.add(object);
    if (all.length > ring.length) cut.push({ lane, count: all.length - ring.length });
  }
  return { shown, cut };
}

/** Each object's longest distance from the focus: then only a cycle makes an edge turn back. */
function depths(focus, shown, next) {
  const order = [];
  const seen = new Set();
  (function visit(object) {
    seen.add(object);
    for (const other of next(object)) if (shown.has(other) && !seen.has(other)) visit(other);
    order.push(object);
  })(focus);
  const depth = new Map([[focus, 0]]);
  const waiting = new Set(order);
  for (const object of order.reverse()) {
    waiting.delete(object);
    for (const other of next(object).filter((other) => waiting.has(other))) {
      depth.set(other, Math.max(depth.get(other) ?? 0, depth.get(object) + 1));
    }
  }
  return depth;
}

/** An edge that skips lanes gets a gap in each, so that it never runs behind a card. */
function routeEdge(from, to, slots) {
  const route = [from];
  for (let lane = from.lane + 1; lane < to.lane; lane++) {
    const key = `${from.object.position} ${lane}`;
    if (!slots.has(key)) slots.set(key, { lane, inner: [] });
    route.push(slots.get(key));
  }
  route.push(to);
  route.slice(1).forEach((slot, i) => {
    const [near, far] = slot.lane > 0 ? [route[i], slot] : [slot, route[i]];
    far.inner.push(near);
  });
  return route;
}

/** From the middle outwards, put each slot level with its neighbours: fewer edges cross. */
function orderLanes(lanes) {
  for (const lane of [...lanes.keys()].sort((a, b) => Math.abs(a) - Math.abs(b))) {
    const slots = lanes.get(lane);
    for (const slot of slots) {
      const levels = slot.inner.map((inner) => inner.level ?? 0);
      slot.pull = levels.reduce((a, b) => a + b, 0) / (levels.length || 1);
    }
    slots.sort((a, b) => a.pull - b.pull);
    slots.forEach((slot, i) => (slot.level = i - (slots.length - 1) / 2));
  }
}

/** `extra` maps a lane to how many more objects the reader has asked to see in it. */
function arrange(focus, extra, lit) {
  const slots = new Map();
  const cuts = [];
  for (const [side, next] of [
    [-1, (object) => object.sources],
    [1, (object) => object.dependants],
  ]) {
    const taken = new Set([focus, ...slots.keys()]);
    const { shown, cut } = pickSide(focus, side, next, { extra, lit, taken });
    for (const [object, depth] of depths(focus, shown, next)) {
      slots.set(object, { object, lane: side * depth, inner: [] });
    }
    cuts.push(...cut);
  }
  const routes = [...slots.values()].flatMap((to) =>
    to.object.sources
      .filter((source) => slots.has(source))
      .map((source) => routeEdge(slots.get(source), to, slots)),
  );
  const lanes = new Map([...slots.values(), ...cuts].map(({ lane }) => [lane, []]));
  for (const slot of slots.values()) lanes.get(slot.lane).push(slot);
  orderLanes(lanes);
  return { lanes: [...lanes].sort(([a], [b]) => a - b), routes, cuts };
}
