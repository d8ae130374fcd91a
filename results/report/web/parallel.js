// Parallel coordinates draw a line for each trial, through its hyperparameters and its score.

const MAX_LINES = 500;

// Fills a fifth of the lines with the best rows, and the rest with others at even steps.
function thinned(rows) {
  if (rows.length <= MAX_LINES) return rows;
  const best = MAX_LINES / 5;
  const step = (rows.length - best) / (MAX_LINES - best);
  return d3.range(MAX_LINES).map(i => rows[i < best ? i : best + Math.floor((i - best) * step)]);
}

// `axes` are Plot::Axis, named by their labels, and the last is the score's.
function addParallelCoordinates(parent, trials, axes) {
  const [width, height, top, bottom] = [1400, 400, 44, 366];
  const card = add(parent, 'figure', {class: 'card', id: 'parallel'});
  const bar = add(card, 'div', {class: 'bar'});
  bar.append('h3').text('Parallel coordinates');
  const svg = add(card, 'div', {class: 'scroll'}).append('svg');
  addSaveButton(bar, svg);
  const note = add(card, 'figcaption', {class: 'note'});
  clear(svg, width, height, 'Parallel coordinates');
  const lines = add(svg, 'g', {'fill': 'none', 'stroke-width': 1.3});
  const across = d3.scalePoint(d3.range(axes.length), [120, width - 70]);

  const dimensions = axes.map((given, i) => {
    const column = trials.columns.get(given.label);
    const axis = new Axis({...given, categories: column.levels}, Array.from(column.values));
    const x = across(i);
    axis.scale.range([bottom, top]);
    const ticks =
        axis.draw(svg, 'left', x, {count: 5, labelWidth: Math.min(across.step() - 12, 110)});
    ticks.selectAll('text')
        .attr('stroke', 'white')
        .attr('stroke-width', 3)
        .attr('paint-order', 'stroke');
    const label = shortened(given.label, Math.min(2 * across.step() - 12, 136));
    write(svg, label, x, axes.length > 8 && i % 2 ? 16 : 32, {'font-weight': 'bold'});
    if (column.values.some(Number.isNaN)) write(svg, 'none', x, height - 4);

    const group = add(svg, 'g', {class: 'interactive'});
    group.call(d3.brushY().extent([[x - 10, top], [x + 10, bottom]]).on('end', () => {
      const span = d3.brushSelection(group.node());
      const holds = value => span[0] <= positionOf(value) && positionOf(value) <= span[1];
      trials.filter(group, column, span && holds);
    }));
    const positionOf = value =>
        Number.isNaN(value) ? height - 18 : clamp(axis, axis.position(value));
    return {column, at: row => [x, positionOf(column.values[row])]};
  });

  const scores = dimensions[dimensions.length - 1].column.values;
  const shade = shading(axes[axes.length - 1], scores);
  const numbers = trials.columns.get('trial');
  trials.watch(() => {
    const scored = trials.chosen.filter(row => !Number.isNaN(scores[row]));
    const rows = thinned(scored).reverse();
    lines.selectAll('path').remove();
    for (const row of rows) {
      const d = lineThrough(dimensions.map(dimension => dimension.at(row)));
      const line = add(
          lines, 'path', {d, stroke: shade(scores[row]), opacity: rows.length > 50 ? 0.5 : 0.9});
      line.node().addEventListener('pointermove', event => {
        line.attr('stroke-width', 4);
        const values =
            dimensions.map(({column}) => `${column.name}: ${column.text(row) || 'none'}`);
        showTip(event, [`trial ${numbers.text(row)}`, ...values]);
      });
      line.node().addEventListener('pointerleave', event => {
        line.attr('stroke-width', null);
        showTip(event, null);
      });
    }
    note.text(
        `${withCommas(rows.length)} of ${
            withCommas(trials.bestFirst.length)} trials, the better ones darker. ` +
        'Drag along an axis to filter these and the table, and click beside that range to undo it.');
  });
}
