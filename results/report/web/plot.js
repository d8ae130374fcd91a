// This file lays out a Plot of engine/evaluation/plot.hpp, and handles the pointer's events.

const PLOT_WIDTH = 480;
const PLOT_HEIGHT = 340;

// Returns the values that the axis `name` must cover.
function valuesAlong(allSeries, name) {
  return allSeries.flatMap(series => {
    const values = series[name];
    const isLength = name === (series.kind === 'bars' ? 'x' : 'y');
    if (!isLength) return values;
    const tops = series.errors ? values.map((value, i) => value + series.errors[i]) : [];
    return values.concat(tops, series.kind === 'bars' || series.kind === 'outline' ? [0] : []);
  });
}

class PlotView {
  constructor(svg) {
    this.svg = svg;
    svg.node().addEventListener('pointermove', event => this.hover(event));
    svg.node().addEventListener('pointerleave', event => showTip(event, null));
    svg.node().addEventListener('dblclick', () => this.show(this.plot, this.isLog));
  }

  show(plot, isLog) {
    Object.assign(this, {plot, isLog, zoom: null, hidden: new Set()});
    this.names = [...new Set(plot.series.map(series => series.name).filter(Boolean))];
    this.draw();
  }

  colourOf(series) {
    if (series.name === 'failed') return PALETTE[3];
    if (series.name) return PALETTE[this.names.indexOf(series.name) % PALETTE.length];
    if (series.kind === 'bars') return '#7db3dd';
    return series.errors || series.below ? TEXT_COLOUR : '#8792a0';
  }

  // Returns its height.
  drawLegend() {
    if (this.names.length < 2) return 0;
    let [x, y] = [50, 12];
    for (const name of this.names) {
      const text = shortened(name, 200);
      const width = widthOf(text) + 26;
      if (x + width > PLOT_WIDTH) [x, y] = [50, y + 16];
      const entry =
          add(this.svg, 'g',
              {class: 'legend', cursor: 'pointer', opacity: this.hidden.has(name) ? 0.3 : 1});
      add(entry, 'rect', {x, y: y - 9, width: 10, height: 10, rx: 2, fill: this.colourOf({name})});
      write(entry, text, x + 14, y, {'text-anchor': 'start'});
      entry.on('click', () => {
        if (!this.hidden.delete(name)) this.hidden.add(name);
        this.draw();
      });
      x += width;
    }
    return y;
  }

  // Returns the axes, with their ranges set.
  drawFrame(shown, shade) {
    const {plot, svg} = this;
    const [upper, lower] = [false, true].map(below => shown.filter(s => !!s.below === below));
    const [zoomX, zoomY] = this.zoom || [];
    const x = new Axis(plot.x, valuesAlong(shown, 'x'), {zoom: zoomX});
    // Far below the smallest count, a curve's tail is of no interest.
    const counts =
        upper.flatMap(s => s.errors || s.kind === 'outline' ? s.y : []).filter(v => v > 0);
    const y = new Axis(
        plot.y, valuesAlong(upper, 'y'),
        {zoom: zoomY, isLog: this.isLog || plot.y.log, logFloor: d3.min(counts) / 10});
    const below = lower.length > 0 && new Axis(plot.below, valuesAlong(lower, 'y'));

    const labelWidthY = y.labelWidth(6, 130);
    const labelWidthX = x.labelWidth(6, 110);
    const left = Math.max(labelWidthY, 20) + 28;
    const slanted = !!x.categories &&
        (labelWidthX + 6) * x.ticks(6).length > PLOT_WIDTH - left - (shade ? 90 : 16);
    const top = this.drawLegend() + 10;
    const bottom = PLOT_HEIGHT - 40 - (slanted ? 0.58 * labelWidthX : 0);
    const divide = below ? bottom - 72 : bottom;
    const right = PLOT_WIDTH -
        (shade ? drawColourBar(svg, shade, plot.shade.label, PLOT_WIDTH, top, bottom) : 16);
    const count = x.categories ?
        6 :
        Math.max(2, Math.min(7, Math.floor((right - left) / (labelWidthX + 36))));

    x.scale.range([left, right]);
    y.scale.range(y.categories ? [top, divide] : [divide, top]);
    y.draw(svg, 'left', left, {count: 6, labelWidth: labelWidthY, gridTo: right});
    writeVertical(svg, y.label, 13, top, divide);
    x.draw(svg, 'bottom', bottom, {count, labelWidth: 110, gridTo: top, slanted});
    write(svg, shortened(x.label, right - left), (left + right) / 2, PLOT_HEIGHT - 5);
    if (below) {
      below.scale.range([bottom, divide + 10]);
      below.draw(svg, 'left', left, {count: 3, labelWidth: labelWidthY + 10, gridTo: right});
      writeVertical(svg, below.label, 13, divide + 10, bottom);
      x.draw(svg, 'bottom', divide, {count, labelWidth: 0});
    }
    return {x, y, below};
  }

  draw() {
    const {plot, svg} = this;
    clear(svg, PLOT_WIDTH, PLOT_HEIGHT, [plot.title, plot.choice].filter(Boolean).join(', '));
    const shown = plot.series.filter(series => !this.hidden.has(series.name));
    const shades = shown.flatMap(series => series.shades || []);
    const shade = shades.length > 0 && shading(plot.shade, shades);
    const {x, y, below} = this.drawFrame(shown, shade);
    const [upper, lower] = [y, below].map(axis => axis && this.panel(x, axis));
    this.drawn = shown.map((series, index) => {
      const to = {
        group: series.below ? lower : upper,
        x,
        y: series.below ? below : y,
        colour: this.colourOf(series),
        shade,
        isZoomed: !!this.zoom,
        index,
        seriesCount: shown.length,
      };
      return {series, to, positions: MARKS[series.kind](series, to)};
    });
    this.ring = add(
        svg, 'circle',
        {'class': 'interactive', 'fill': 'none', 'stroke': TEXT_COLOUR, 'pointer-events': 'none'});
    this.allowZoom(x, y);
  }

  // An inner picture cuts off what lies outside it.
  panel(x, y) {
    const [[left, right], [top, bottom]] = [x, y].map(axis => d3.extent(axis.scale.range()));
    const box = {x: left - 4, y: top - 4, width: right - left + 8, height: bottom - top + 8};
    return add(this.svg, 'svg', {...box, viewBox: Object.values(box).join(' ')});
  }

  allowZoom(x, y) {
    const group = add(this.svg, 'g', {class: 'interactive'});
    const sides = [x, y].map(axis => d3.extent(axis.scale.range()));
    group.call(d3.brush().extent(d3.transpose(sides)).touchable(false).on('end', () => {
      const box = d3.brushSelection(group.node());
      if (!box) return;
      const spans = d3.transpose(box).map(([from, to], i) => to - from > 8 ? [from, to] : sides[i]);
      this.zoom = [x, y].map((axis, i) => d3.extent(spans[i], axis.scale.invert));
      this.draw();
    }));
  }

  hover(event) {
    const pointer = pointerIn(this.svg, event);
    let nearest = null;
    for (const {series, to, positions} of this.drawn) {
      const maxDistance = series.kind === 'cells' || series.kind === 'bars' ? 300 : 30;
      positions.forEach(([x, y], i) => {
        if (clamp(to.x, x) !== x || clamp(to.y, y) !== y) return;
        const distance = Math.hypot(x - pointer.x, y - pointer.y);
        if (distance <= (nearest ? nearest.distance : maxDistance))
          nearest = {distance, series, to, i, x, y};
      });
    }
    this.ring.attr('r', nearest ? 5 : 0);
    if (nearest) this.ring.attr('cx', nearest.x).attr('cy', nearest.y);
    showTip(event, nearest && this.describe(nearest));
  }

  describe({series, to: {x, y}, i}) {
    const error = series.errors ? ` ± ${Number(Number(series.errors[i]).toPrecision(2))}` : '';
    const isBar = series.kind === 'bars';
    const binEnd = series.kind === 'outline' ? ` to ${series.x[i + 1]}` : '';
    return [
      series.name,
      series.labels && series.labels[i],
      `${x.label}: ${x.text(series.x[i])}${binEnd}${isBar ? error : ''}`,
      series.kind !== 'rug' && `${y.label}: ${y.text(series.y[i])}${isBar ? '' : error}`,
      series.shades && `${this.plot.shade.label}: ${series.shades[i]}`,
    ];
  }
}

// Adds a figure for the plots of one title, of which the reader picks one.
function addFigure(parent, plots) {
  const card = add(parent, 'figure', {class: 'card'});
  const bar = add(card, 'div', {class: 'bar'});
  bar.append('h3').text(plots[0].title);
  const view = new PlotView(card.append('svg'));
  const note = add(card, 'figcaption', {class: 'note'});
  const menu =
      add(bar, 'select', {'aria-label': 'Which plot'}).property('hidden', plots.length < 2);
  for (const plot of plots) menu.append('option').text(plot.choice);
  const isLog = plots[0].y.mayBeLog ? addCheckbox(bar, 'log', show) : () => false;
  addSaveButton(bar, view.svg);

  function show() {
    const plot = plots[menu.property('selectedIndex')];
    view.show(plot, isLog());
    note.text(plot.note);
  }
  // Choosing a class or a parameter chooses it in the section's other plots too.
  menu.on('follow', show).on('change', () => {
    const choice = menu.property('value');
    for (const other of parent.node().querySelectorAll('select')) {
      if (![...other.options].some(option => option.value === choice)) continue;
      other.value = choice;
      other.dispatchEvent(new Event('follow'));
    }
  });
  show();
}
