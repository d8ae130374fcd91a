// These functions format numbers and names. A user's text reaches the page only through text().

const TEXT_COLOUR = '#1c2430';
const FONT = '12px sans-serif';
const textContext = document.createElement('canvas').getContext('2d');
textContext.font = FONT;

const widthOf = text => textContext.measureText(text).width;
const withCommas = count => count.toLocaleString('en-US');

function shortened(text, width) {
  if (widthOf(text) <= width) return text;
  const letters = Array.from(text).slice(0, width / 3);
  while (letters.length > 1 && widthOf(letters.join('') + '…') > width) letters.pop();
  return letters.join('') + '…';
}

// Rounds to six digits, or to two decimals if the value is large, as the command line does.
function formatNumber(value) {
  if (!Number.isFinite(value)) return '';
  const size = Math.abs(value);
  if (size >= 1e4 && size < 1e15) return String(Number(value.toFixed(2)));
  const rounded = Number(value.toPrecision(6));
  return size > 0 && size < 1e-4 ? rounded.toExponential() : String(rounded);
}

// Formats all the values in one style.
function tickTexts(values) {
  const rounded = values.map(value => Number(value.toPrecision(13)));
  const plain = rounded.map(String);
  const short = rounded.map(value => value === 0 ? '0' : value.toExponential().replace('+', ''));
  const longest = texts => d3.max(texts, text => text.length);
  const isShort = longest(plain) > 7 && longest(short) < longest(plain);
  return (isShort ? short : plain).map(text => text.replace(/-/g, '−'));
}

function showTip(event, lines) {
  const tip = document.getElementById('tip');
  tip.hidden = !lines;
  if (!lines) return;
  tip.textContent = lines.filter(Boolean).join('\n');
  const beside = (at, size, limit) =>
      Math.max(0, at + size + 20 > limit ? at - size - 14 : at + 14);
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}
