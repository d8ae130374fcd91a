// MARKS draws each kind of series. `to` has the SVG `group`, the axes `x` and `y`, the series'
// `colour`, the function `shade`, and `isZoomed`. Each returns its values' positions, for hovering.

const isDefined = ([x, y]) => Number.isFinite(x) && Number.isFinite(y);
const rounded = position => position.map(value => Math.round(value * 100) / 100);
const lineThrough = positions => d3.line().defined(isDefined)(positions.map(rounded));
const positionsOf = (series, {x, y}) =>
    series.y.map((value, i) => [x.position(series.x[i]), y.position(value)]);

function stroke(to, d, attributes = {}) {
  add(to.group, 'path', {
    d,
    'fill': 'none',
    'stroke': to.colour,
    'stroke-width': 1.6,
    'stroke-linejoin': 'round',
    ...attributes
  });
}

function dot([x, y], radius) {
  const arc = `a${radius},${radius} 0 1 0`;
  return `M${rounded([x - radius, y])}${arc} ${2 * radius},0${arc} ${- 2 * radius},0`;
}

// Returns an arrowhead at the edge, which points at a value beyond it.
function arrow([x, y], [beyondX, beyondY]) {
  const [dx, dy] = beyondY === y ? [Math.sign(x - beyondX), 0] : [0, Math.sign(y - beyondY)];
  return `M${rounded([x, y])}l${6 * dx + 3 * dy},${6 * dy + 3 * dx}l${- 6 * dy},${- 6 * dx}z`;
}

function clamp(axis, position) {
  const [low, high] = d3.extent(axis.scale.range());
  return Math.min(Math.max(position, low), high);
}

// Spreads the points of one category over its band, the wider the more there are.
function jitter(axis, seed, count) {
  if (!axis.categories) return 0;
  const band = axis.scale(1) - axis.scale(0);
  return (Math.sin(seed * 12.9898) * 43758.5453 % 1) * band * Math.min(0.3, count / 300);
}

function drawErrors(series, to, positions) {
  const bars = positions.map(([x, y], i) => {
    const [low, high] = [-1, 1].map(sign => to.y.position(series.y[i] + sign * series.errors[i]));
    return isDefined([x, y]) ? `M${rounded([x, low || to.y.scale.range()[0]])}V${high || y}` : '';
  });
  stroke(to, bars.join(''), {'stroke-width': 1});
}

const MARKS = {
  line(series, to) {
    const positions = positionsOf(series, to);
    stroke(
        to, lineThrough(positions),
        positions.length > 200 && to.seriesCount > 3 ? {'stroke-width': 1} : {});
    if (positions.length === 1)
      stroke(to, positions.filter(isDefined).map(position => dot(position, 2)));
    return positions;
  },

  guide(series, to) {
    stroke(
        to, lineThrough(positionsOf(series, to)),
        {'stroke': '#7a8491', 'stroke-width': 1, 'stroke-dasharray': '5 4'});
    return [];
  },

  outline(series, to) {
    const edges = series.x.map(edge => to.x.position(edge));
    const heights = series.y.map(
        value => value <= 0 && to.y.isLog ? to.y.scale.range()[0] : to.y.position(value));
    stroke(to, lineThrough(heights.flatMap((y, i) => [[edges[i], y], [edges[i + 1], y]])));
    const positions = heights.map((y, i) => [(edges[i] + edges[i + 1]) / 2, y]);
    const offset = 2 * to.index - to.seriesCount;  // It keeps the bars of several series apart.
    if (series.errors) drawErrors(series, to, positions.map(([x, y]) => [x + offset, y]));
    return positions;
  },

  // Many points share a path, as an element for each would make the page slow to open.
  points(series, to) {
    const count = series.y.length;
    const isDense = count > 80 && !series.errors && !series.below;
    const radius = count > 80 || series.errors || series.below ? 2.2 : 3.6;
    const paths = new Map();
    const positions = positionsOf(series, to).map(([x, y], i) => {
      const position = [x + jitter(to.x, i, count), y + jitter(to.y, 0.37 * i, count)];
      const shown = [clamp(to.x, position[0]), clamp(to.y, position[1])];
      const isInside = shown[0] === position[0] && shown[1] === position[1];
      if (!isDefined(position) || (to.isZoomed && !isInside)) return [NaN, NaN];
      // Shaded points keep their order. Others are split among six paths, so overlaps look darker.
      const fill = series.shades ? to.shade(series.shades[i]) : to.colour;
      const key = `${fill} ${series.shades ? '' : i % 6}`;
      if (!paths.has(key)) paths.set(key, {fill, d: ''});
      paths.get(key).d +=
          isInside ? dot(position, series.shades ? 3.2 : radius) : arrow(shown, position);
      return shown;
    });
    if (series.errors) drawErrors(series, to, positions);
    const opacity = isDense && !series.shades ? 0.45 : 0.9;
    for (const path of paths.values()) add(to.group, 'path', {...path, opacity});
    return positions;
  },

  rug(series, to) {
    const floor = d3.max(to.y.scale.range());
    const positions =
        series.x.map((x, i) => [to.x.position(x) + jitter(to.x, i, series.x.length), floor - 5]);
    stroke(
        to, positions.filter(isDefined).map(([x]) => `M${x},${floor}v-10`).join(''),
        {'stroke-width': 1});
    return positions;
  },

  bars(series, to) {
    const height = Math.min(0.7 * Math.abs(to.y.scale(1) - to.y.scale(0)), 26);
    const zero = to.x.position(0);
    return positionsOf(series, to).map(([x, y], i) => {
      const box = {x: Math.min(x, zero), y: y - height / 2, width: Math.abs(x - zero), height};
      add(to.group, 'rect', {...box, fill: to.colour});
      const error = to.x.position(series.errors ? series.errors[i] : 0) - zero;
      stroke(to, `M${x - error},${y}H${x + error}`, {'stroke': TEXT_COLOUR, 'stroke-width': 1});
      return [x, y];
    });
  },

  cells(series, to) {
    const [width, height] = [to.x, to.y].map(axis => Math.abs(axis.scale(1) - axis.scale(0)));
    const positions = positionsOf(series, to);
    positions.forEach(([x, y], i) => {
      const value = series.shades[i];
      if (value === null) return;
      const fill = to.shade(value);
      add(to.group, 'rect',
          {x: x - width / 2, y: y - height / 2, width, height, fill, stroke: 'white'});
      if (width < 32 || height < 14) return;
      write(
          to.group, value.toFixed(width < 60 ? 2 : 3), x, y + 4,
          {fill: d3.lab(fill).l < 58 ? 'white' : TEXT_COLOUR});
    });
    return positions;
  },
};
