// These classes hold the trials' columns, and the filters of the table and parallel coordinates.

// packed_column() in results/report/page.cpp writes a column. It is unpacked on first use.
class TrialColumn {
  constructor(packed) { Object.assign(this, packed); }

  // A missing value is NaN, and the values of text are indices into `levels`.
  get values() {
    if (!this.unpacked) {
      const text = atob(this.data);
      const bytes = new Uint8Array(text.length);
      for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
      const type = {1: Uint8Array, 4: Float32Array, 8: Float64Array}[this.bytes];
      this.unpacked = new type(bytes.buffer);
      if (this.distinct) {
        const distinct = this.distinct.map(value => value === null ? NaN : value);
        this.unpacked = new Float64Array(this.unpacked).map(index => distinct[index]);
      }
    }
    return this.unpacked;
  }

  text(row) {
    return this.levels ? this.levels[this.values[row]] || '' : formatNumber(this.values[row]);
  }

  // Returns a test of values from what the reader typed, or null if that makes no sense.
  testFor(typed) {
    if (this.levels) {
      const isExact = this.levels.includes(typed);
      const loose = text => text.toLowerCase().replace(/ /g, '');
      const holds =
          this.levels.map(level => isExact ? level === typed : loose(level).includes(loose(typed)));
      return value => holds[value] === true;
    }
    const [, sign, rest] = typed.match(/^([<>]=?|=?)(.*)$/);
    const ends = rest.split('..').map(end => end.trim() ? Number(end) : NaN);
    if (ends.some(Number.isNaN) || ends.length > (sign ? 1 : 2)) return null;
    const [a, b = a] = ends;
    const compare =
        {'<': v => v < a, '<=': v => v <= a, '>': v => v > a, '>=': v => v >= a}[sign] ||
        (v => v >= a && v <= b);
    // What is shown is compared, where its rounding could matter.
    const isNear = (value, end) => Math.abs(value - end) <= 1e-5 * Math.abs(end);
    return value =>
               compare(isNear(value, a) || isNear(value, b) ? Number(formatNumber(value)) : value);
  }
}

class Trials {
  constructor({columns, bestFirst}) {
    this.columns = new Map(columns.map(packed => [packed.name, new TrialColumn(packed)]));
    this.bestFirst = Array.from(new TrialColumn(bestFirst).values);
    this.chosen = this.bestFirst;
    this.filters = new Map();
    this.listeners = [];
  }

  // Each `owner` has one filter, which a null `test` lifts.
  filter(owner, column, test) {
    this.filters.delete(owner);
    if (test) this.filters.set(owner, {values: column.values, test});
    this.chosen = this.bestFirst;
    for (const {values, test} of this.filters.values()) {
      this.chosen = this.chosen.filter(row => test(values[row]));
    }
    this.listeners.forEach(listener => listener());
  }

  watch(listener) {
    this.listeners.push(listener);
    listener();
  }
}
