// This file makes the scales, ticks and colours of plots.

const PALETTE = [
  '#0b62a4', '#e07b00', '#1a9a6c', '#c8385a', '#7d5bbe', '#3fb0d8', '#8c6239', '#d878c0', '#8a9a12',
  '#46505e'
];

// `axis` is a Plot::Axis, and `values` are all that are drawn along it.
class Axis {
  constructor(axis, values, {isLog = axis.log, zoom = null, logFloor = NaN} = {}) {
    Object.assign(this, {label: axis.label, categories: axis.categories});
    const finite = values.filter(Number.isFinite);
    const positive = finite.filter(value => value > 0);
    this.isLog = Boolean(isLog) && !this.categories && positive.length > 0;
    this.isWhole = finite.every(Number.isInteger) && !axis.range;
    this.scale = this.isLog ? d3.scaleLog() : d3.scaleLinear();
    if (zoom || this.categories) {
      this.scale.domain(zoom || [-0.5, this.categories.length - 0.5]);
      return;
    }
    const fits = axis.range && (!this.isLog || axis.range[0] > 0);
    let [low = 0, high = 1] = fits ? axis.range : d3.extent(this.isLog ? positive : finite);
    if (low === high) [low, high] = d3.extent(low === 0 ? [-1, 1] : [low * 0.9, low * 1.1]);
    if (this.isLog && logFloor > low) low = logFloor;
    this.scale.domain([low, high]);
    this.scale.domain([low === 0 ? 0 : this.scale.invert(-0.03), this.scale.invert(1.03)]);
  }

  // Returns NaN if the axis cannot show the value.
  position(value) { return value === null || (this.isLog && value <= 0) ? NaN : this.scale(value); }

  // Formats a value of the plot's data, with every digit that it has there.
  text(value) { return this.categories ? this.categories[value] : String(value); }

  // Returns pairs of a value and its text.
  ticks(count) {
    const [low, high] = this.scale.domain();
    if (this.categories) {
      const all = this.categories.map((name, i) => [i, name]).filter(([i]) => i > low && i < high);
      return all.filter((_, i) => i % Math.ceil(all.length / (8 * count)) === 0);
    }
    let values = d3.ticks(low, high, count);
    const decades = this.isLog ? Math.log10(high / low) : 0;
    if (decades > 0.8) {
      const step = Math.ceil(decades / Math.max(count, 5));
      const powers = d3.range(Math.floor(Math.log10(low) / step) * step, Math.log10(high), step);
      values = powers.flatMap(power => (decades < 2.5 ? [1, 2, 5] : [1]).map(m => m * 10 ** power));
    }
    values = values.filter(v => v >= low && v <= high && (!this.isWhole || Number.isInteger(v)));
    return d3.zip(values, tickTexts(values));
  }

  // Returns the width of the widest tick label.
  labelWidth(count, max) {
    return Math.min(max, d3.max(this.ticks(count), t => widthOf(t[1])) || 0);
  }

  // The tick labels go on `side` of the axis.
  draw(svg, side, at, {count, labelWidth, gridTo = at, slanted = false}) {
    const ticks = this.ticks(count);
    const make = {left: d3.axisLeft, right: d3.axisRight, bottom: d3.axisBottom}[side];
    const isHorizontal = side === 'bottom';
    const group =
        add(svg, 'g',
            {transform: `translate(${isHorizontal ? [0, at] : [at, 0]})`, color: TEXT_COLOUR});
    group.call(make(this.scale)
                   .tickValues(ticks.map(tick => tick[0]))
                   .tickFormat((_, i) => labelWidth > 0 ? shortened(ticks[i][1], labelWidth) : '')
                   .tickSizeInner(4)
                   .tickSizeOuter(0));
    const [from, to] = this.scale.range();
    const spacing = Math.abs(to - from) / ticks.length;
    group.attr('font-size', Math.min(12, spacing));
    if (!this.categories) {
      add(group.selectAll('.tick'), 'line',
          {[isHorizontal ? 'y2' : 'x2']: gridTo - at, stroke: '#00000012'});
    }
    if (slanted) {
      group.selectAll('text')
          .attr('text-anchor', 'end')
          .attr(
              'transform',
              spacing < 20 ? `translate(${- 7 - spacing / 3},7) rotate(-90)` :
                             'translate(-4) rotate(-35)');
    }
    return group;
  }
}

// Returns a map from values to colours. Dark stands out, so high values get it unless `reversed`.
function shading(axis, values) {
  let [low = 0, high = 1] = axis.range || d3.extent(values);
  if (low === high) [low, high] = [low - 0.5, high + 0.5];
  const darkness = t => d3.interpolateViridis(0.95 * (axis.reversed ? t : 1 - t));
  const colours = low === -1 && high === 1 ? t => d3.interpolateRdBu(1 - t) : darkness;
  return d3.scaleSequential(low === 0 && high === 1 && axis.range ? d3.interpolateBlues : colours)
      .domain([low, high])
      .clamp(true);
}

// Returns the width that it takes, to the left of `right`.
function drawColourBar(svg, colour, label, right, top, bottom) {
  const axis = new Axis({range: colour.domain()}, [], {zoom: colour.domain()});
  const labelWidth = axis.labelWidth(5, 90);
  const left = right - labelWidth - 38;
  axis.scale.range([bottom, top]);
  const step = (bottom - top) / 48;
  for (const y of d3.range(top, bottom - step / 2, step)) {
    const fill = colour(axis.scale.invert(y + step / 2));
    add(svg, 'rect', {x: left, y, width: 10, height: Math.min(step + 0.7, bottom - y), fill});
  }
  axis.draw(svg, 'right', left + 10, {count: 5, labelWidth});
  writeVertical(svg, label, right - 4, top, bottom);
  return right - left + 10;
}

function writeVertical(svg, label, x, top, bottom) {
  const transform = `translate(${x},${(top + bottom) / 2}) rotate(-90)`;
  write(svg, shortened(label, bottom - top + 20), 0, 0, {transform});
}
