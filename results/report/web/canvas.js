// These functions draw and save SVG. Attributes style it, so a saved picture looks the same alone.

function add(parent, tag, attributes = {}) {
  const added = parent.append(tag);
  for (const [name, value] of Object.entries(attributes)) added.attr(name, value);
  return added;
}

function write(parent, text, x, y, attributes = {}) {
  return add(parent, 'text', {x, y, 'fill': TEXT_COLOUR, 'text-anchor': 'middle', ...attributes})
      .text(text);
}

function clear(svg, width, height, title) {
  svg.selectAll('*').remove();
  svg.attr('viewBox', `0 0 ${width} ${height}`).attr('role', 'img').attr('aria-label', title);
  svg.attr('font-family', 'sans-serif').attr('font-size', 12);
  add(svg, 'rect', {width, height, fill: 'white'});
}

function pointerIn(svg, event) {
  const toPicture = svg.node().getScreenCTM().inverse();
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture);
}

function saveSvg(svg) {
  const copy = svg.node().cloneNode(true);
  copy.querySelectorAll('.interactive').forEach(node => node.remove());
  copy.setAttribute('width', copy.viewBox.baseVal.width);
  copy.setAttribute('height', copy.viewBox.baseVal.height);
  // XML cannot hold these characters.
  const text = new XMLSerializer().serializeToString(copy).replace(
      /[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, '\ufffd');
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([text], {type: 'image/svg+xml'}));
  link.download = svg.attr('aria-label').toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-') + '.svg';
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function addSaveButton(bar, svg) {
  bar.append('button').text('SVG').attr('title', 'Save as SVG').on('click', () => saveSvg(svg));
}

// Returns a function that gives whether it is ticked.
function addCheckbox(bar, text, onChange) {
  const label = bar.append('label');
  const box = add(label, 'input', {type: 'checkbox'}).on('change', onChange);
  label.append('span').text(text);
  return () => box.property('checked');
}
