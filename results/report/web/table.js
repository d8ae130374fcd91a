// This file shows the table of trials, a page at a time.

const ROWS_ON_PAGE = 20;

function addTrialTable(parent, trials, defaultNames) {
  const card = add(parent, 'div', {class: 'card whole', id: 'trial-table'});
  const bar = add(card, 'div', {class: 'bar'});
  const count = bar.append('h3');
  const showsAll = addCheckbox(bar, 'all columns', () => fill());
  const [previous, next] = ['Previous', 'Next'].map(text => bar.append('button').text(text));
  const table = add(card, 'div', {class: 'scroll'}).append('table');
  const [head, body] = [table.append('thead').append('tr'), table.append('tbody')];
  add(card, 'p', {
    class: 'note'
  }).text('Click a name to sort. Filter by text, by a number, or as in >0.9, <=3 or 0.01..0.1.');

  const names = [...new Set([...defaultNames, ...trials.columns.keys()])];
  const columns = names.map(name => trials.columns.get(name));
  let [rows, first, sortedBy, direction] = [[], 0, null, 1];

  const headings = columns.map(column => {
    const heading = head.append('th');
    heading.append('button').on('click', () => {
      [sortedBy, direction] = [column, sortedBy === column ? -direction : 1];
      sort();
    });
    const input =
        add(heading, 'input', {'type': 'search', 'size': 1, 'aria-label': `Filter ${column.name}`});
    input.on('input', () => {
      const typed = input.property('value').trim();
      const test = typed ? column.testFor(typed) : null;
      input.node().setCustomValidity(typed && !test ? 'Expected a number, >N, <N or N..M' : '');
      trials.filter(input, column, test);
    });
    return heading;
  });

  function sort() {
    [rows, first] = [trials.chosen.slice(), 0];
    if (sortedBy) {
      const keys =
          new Float64Array(sortedBy.values).map(v => Number.isNaN(v) ? Infinity : direction * v);
      rows.sort((a, b) => keys[a] - keys[b] || 0);
    }
    fill();
  }

  function fill() {
    const isFiltered = i => headings[i].select('input').property('value') !== '';
    const shown = columns.filter((_, i) => showsAll() || i < defaultNames.length || isFiltered(i));
    columns.forEach((column, i) => {
      const mark = column === sortedBy ? {'1': ' ▲', '-1': ' ▼'}[direction] : '';
      headings[i]
          .property('hidden', !shown.includes(column))
          .select('button')
          .text(column.name + mark);
    });
    const page = rows.slice(first, first + ROWS_ON_PAGE);
    body.selectAll('tr').remove();
    for (const row of page) {
      const line = body.append('tr');
      for (const column of shown) line.append('td').text(column.text(row));
    }
    const range = `${withCommas(first + 1)} to ${withCommas(first + page.length)}`;
    count.text(
        rows.length === 0 ?
            'No trial matches' :
            `${range} of ${withCommas(rows.length)}${sortedBy ? '' : ', best first'}`);
    previous.property('disabled', first === 0);
    next.property('disabled', first + ROWS_ON_PAGE >= rows.length);
  }

  function turn(pages) {
    first += pages * ROWS_ON_PAGE;
    fill();
  }
  previous.on('click', () => turn(-1));
  next.on('click', () => turn(1));
  trials.watch(sort);
}
