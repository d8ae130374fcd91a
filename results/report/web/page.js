// This file builds the page from its content, which results/report/page.cpp writes.

function grouped(items, key) {
  const groups = new Map(items.map(item => [item[key], []]));
  for (const item of items) groups.get(item[key]).push(item);
  return groups;
}

function addRows(table, rows) {
  const body = table.append('tbody');
  for (const row of rows) {
    const line = body.append('tr');
    for (const cell of row) line.append('td').text(cell.replace(' +- ', ' ± '));
  }
  return body;
}

function addTable(parent, {title, rows: [headings, ...rows], more, moreLabel}) {
  const card = add(parent, 'div', {class: 'card summary-table'});
  card.append('h3').text(title);
  const table = add(card, 'div', {class: 'scroll'}).append('table');
  const head = table.append('thead').append('tr');
  for (const heading of headings) head.append('th').text(heading);
  addRows(table, rows);
  if (more.length === 0) return;
  const hidden = addRows(table, more).property('hidden', true);
  const details = add(card, 'details', {class: 'note'});
  details.append('summary').text(moreLabel);
  details.on('toggle', () => hidden.property('hidden', !details.property('open')));
}

function addOverview(main, {scores, warnings, tables}) {
  const cards = add(main, 'div', {class: 'row'});
  for (const {label, value, detail} of scores) {
    const card = add(cards, 'div', {class: 'card score'});
    card.append('span').text(label);
    card.append('strong').text(value);
    add(card, 'p', {class: 'note'}).text(detail);
  }
  for (const warning of warnings) add(main, 'p', {class: 'warning'}).text(warning);
  const tableRow = add(main, 'div', {class: 'row'});
  for (const table of tables) addTable(tableRow, table);
}

function buildPage(content) {
  const main = d3.select('main');
  document.title = `${content.title} – lockstep`;
  main.append('h1').text(content.title);
  add(main, 'p', {class: 'note'}).text(content.overview.description);
  const links = main.append('nav');
  addOverview(main, content.overview);

  function addSection(title) {
    const id = title.toLowerCase().replace(/ /g, '-');
    add(links, 'a', {href: `#${id}`}).text(title);
    const section = add(main, 'section', {id});
    section.append('h2').text(title);
    if (title === 'Search') add(section, 'p', {class: 'note'}).text(content.searchNote);
    return section;
  }
  for (const [title, plots] of grouped(content.plots, 'section')) {
    const figures = grouped(plots, 'title');
    const grid = add(addSection(title), 'div', {class: figures.size > 2 ? 'grid' : 'grid few'});
    for (const choices of figures.values()) addFigure(grid, choices);
  }
  if (content.plots.length > 0) {
    add(main, 'p', {class: 'note'})
        .text(
            'Drag over a plot to zoom, and double-click to go back. A click on a name in a ' +
            'legend hides it. An arrowhead stands for a value beyond the axis.');
  }
  const trials = new Trials(content.trials);
  const section = addSection('Trials');
  if (content.trials.axes.length > 1) addParallelCoordinates(section, trials, content.trials.axes);
  addTrialTable(section, trials, content.trials.defaultColumns);

  const details = add(addSection('Study file'), 'details', {class: 'card'});
  details.append('summary').text('With every default filled in');
  details.append('pre').text(content.studyFile);
}

buildPage(JSON.parse(document.getElementById('content').textContent));
