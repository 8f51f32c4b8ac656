// One run's chronicle, as chronicle.lua captured it. bindings/chronicle/samples.h explains moments and samples.
// Here a sample is an index into the lists of `samples`, and a range an index into those of `ranges`.
import { fileNameAndLine, integer } from "./format.js";
import { largest } from "./numbers.js";

// span_flag of bindings/chronicle/spans.h.
export const [IMAGE, HEAP, PINNED, LEAVING, ARRIVING, RETIRED] = [1, 2, 4, 8, 16, 32];
// moment_kind of samples.h.
const [FRAME_END, SETUP, WITHIN_PASS, PRESENT, PEAK, BESIDE_PASS, REFUSAL] = [0, 1, 2, 3, 4, 5, 6];

// Reads what bindings/chronicle/pack.c wrote, into an array for each field.
function unpackRanges(text) {
  const names = ["born", "life", "block", "offset", "size", "flags", "file", "line", "name"];
  const [INNER_DIGITS, LAST_DIGITS] = [";".charCodeAt(0), "_".charCodeAt(0)];
  const packed = new TextEncoder().encode(text);
  let numbers = 0;
  for (let i = 0; i < packed.length; i++) numbers += packed[i] >= LAST_DIGITS;

  const count = numbers / names.length;
  const fields = names.map(() => new Float64Array(count));
  for (let range = 0, at = 0; range < count; range++) {
    for (const field of fields) {
      let value = 0;
      let weight = 1;
      for (; packed[at] < LAST_DIGITS; weight *= 32) value += (packed[at++] - INNER_DIGITS) * weight;
      field[range] = value + (packed[at++] - LAST_DIGITS) * weight;
    }
  }
  return { count, ...Object.fromEntries(names.map((name, i) => [name, fields[i]])) };
}

// For a block or a pass, which has no `died` while it lasts.
export const existsAt = ({ born, died = Infinity }, moment) => born <= moment && moment < died;

export class RunChronicle {
  // `number` is the entry's, from 1. Null if it has no chronicle.
  static load(number) {
    return document.getElementById(`data-${number}`) && new RunChronicle(number);
  }

  constructor(number) {
    Object.assign(this, JSON.parse(document.getElementById(`data-${number}`).textContent));
    this.number = number;
    const { on_map } = this.samples;
    this.last = on_map.length - 1;
    this.onMap = [...on_map.keys()].filter((sample) => on_map[sample]);
    this.positions = this.positionsOnAxis();
  }

  get ranges() {
    this.unpacked ??= unpackRanges(document.getElementById(`ranges-${this.number}`).textContent);
    return this.unpacked;
  }

  // Frame f runs from position f - 1 to f, and its samples share that. Setting up gets a tenth of the axis.
  positionsOnAxis() {
    const { frame } = this.samples;
    const setupWidth = Math.max(this.totals.frames / 10, 1);
    const positions = [];
    for (let from = 0, to = 0; from < frame.length; from = to) {
      while (frame[to] === frame[from]) to++;
      const width = frame[from] ? 1 : setupWidth;
      for (let i = from; i < to; i++) positions.push(frame[from] - (width * (to - 1 - i)) / (to - from));
    }
    return positions;
  }

  // The sample nearest to a position, of those whose layout was kept.
  nearestOnMap(position) {
    const { onMap, positions } = this;
    const index = onMap.findIndex((sample, i) => positions[sample] >= position || i === onMap.length - 1);
    const [before, after] = [onMap[Math.max(index - 1, 0)], onMap[index]];
    return position - positions[before] < positions[after] - position ? before : after;
  }

  // Undefined if the layout at that moment was not kept.
  sampleOnMapAt(moment) {
    return this.onMap.find((sample) => this.samples.moment[sample] === moment);
  }

  // The samples at which the heap map shows a pass. Each is undefined if its layout was not kept.
  samplesOfPass(pass) {
    return {
      before: this.sampleOnMapAt(pass.before),
      inFlight: this.onMap.find((sample) => existsAt(pass, this.samples.moment[sample])),
      after: this.sampleOnMapAt(pass.died),
    };
  }

  // Where "used" or "reserved" was highest in `source`, which is `samples` or one of its heaps.
  peakOf(source, quantity) {
    const value = largest(source[quantity]);
    return { quantity, value, sample: source[quantity].indexOf(value) };
  }

  // The latest step before a sample, or the first sample.
  stepBefore(sample) {
    let step = Math.max(0, sample - 1);
    while (step > 0 && this.samples.kind[step] >= PEAK) step--;
    return step;
  }

  endsFrame(sample) {
    return [FRAME_END, PRESENT].includes(this.samples.kind[sample]) && this.samples.frame[sample] > 0;
  }

  label(sample) {
    const frame = this.samples.frame[sample];
    const kind = this.samples.kind[sample];
    if (kind === SETUP) return `Setting up, step ${sample + 1}`;
    if (kind === PRESENT && !frame) return "The end";
    const details = { [WITHIN_PASS]: "in a pass", [PEAK]: "at a peak", [REFUSAL]: "at a refusal" };
    const detail = kind === BESIDE_PASS ? this.besidePasses(this.samples.moment[sample]) : details[kind];
    return `${frame ? `Frame ${integer(frame)}` : "Setting up"}${detail ? `, ${detail}` : ""}`;
  }

  besidePasses(moment) {
    const [ended, next] = ["died", "before"].map((key) => this.passes.find((pass) => pass[key] === moment));
    if (ended && next) return `between passes ${integer(ended.number)} and ${integer(next.number)}`;
    return ended ? `after pass ${integer(ended.number)}` : next && `before pass ${integer(next.number)}`;
  }

  heapName(index) {
    return `Heap ${index} (${this.samples.heaps[index].purpose})`;
  }

  // The heaps that ever had a block, by index.
  get usedHeaps() {
    return [...this.samples.heaps.keys()].filter((index) => this.samples.heaps[index].used);
  }

  rangesAt(sample) {
    const moment = this.samples.moment[sample];
    const { count, born, life } = this.ranges;
    const found = [];
    for (let range = 0; range < count; range++) {
      if (born[range] <= moment && (!life[range] || moment < born[range] + life[range])) found.push(range);
    }
    return found;
  }

  // The blocks at a sample that is on the map, each with its `ranges` in order, and what `measure` adds.
  blocksAt(sample) {
    if (this.cached?.sample === sample) return this.cached.blocks;
    const { block, offset, size, flags } = this.ranges;
    const blocks = this.blocks
      .filter((each) => existsAt(each, this.samples.moment[sample]))
      .map((each) => ({ ...each, ranges: [] }));
    const byId = new Map(blocks.map((each) => [each.id, each]));
    for (const range of this.rangesAt(sample)) byId.get(block[range]).ranges.push(range);
    // Of ranges that start together, the ones that contain others come first, and so are drawn beneath them.
    const order = (a, b) =>
      offset[a] - offset[b] || (flags[b] & HEAP) - (flags[a] & HEAP) || size[b] - size[a];
    for (const each of blocks) {
      each.ranges.sort(order);
      this.measure(each);
    }
    this.cached = { sample, blocks };
    return blocks;
  }

  // Sets a block's `used` bytes, its `holes`, and the parts that are `aliased`: shared by two resources. A
  // script's heap overlaps the resources that are placed in it, which is not aliasing.
  measure(block) {
    const { offset, size, flags } = this.ranges;
    Object.assign(block, { used: block.size, holes: [], aliased: [] });
    let [covered, resourceEnd] = [0, 0];
    const addHoleUpTo = (end) => {
      if (end <= covered) return;
      block.holes.push({ block: block.id, offset: covered, size: end - covered });
      block.used -= end - covered;
    };
    for (const range of block.ranges) {
      const [start, end] = [offset[range], offset[range] + size[range]];
      addHoleUpTo(start);
      covered = Math.max(covered, end);
      if (flags[range] & HEAP) continue;
      if (start < resourceEnd)
        block.aliased.push({ offset: start, size: Math.min(end, resourceEnd) - start });
      resourceEnd = Math.max(resourceEnd, end);
    }
    addHoleUpTo(block.size);
  }

  // The ranges of a block that have a byte in [from, to).
  rangesIn(block, from, to) {
    const { offset, size } = this.ranges;
    return block.ranges.filter((range) => offset[range] < to && offset[range] + size[range] > from);
  }

  range(index) {
    const { block, offset, size, flags, file, line, name } = this.ranges;
    return {
      name: this.names[name[index] - 1],
      block: block[index],
      offset: offset[index],
      size: size[index],
      flags: flags[index],
      file: this.files[file[index] - 1],
      line: line[index],
    };
  }

  // What a range goes by in searches and tables: its name, or else the line that made it.
  nameOf(index) {
    return this.names[this.ranges.name[index] - 1] ?? (fileNameAndLine(this.range(index)) || "unnamed");
  }
}
