// One run's history, as history.lua captured it.

// As in bindings/history/spans.h and collect.h.
const [IMAGE, HEAP, PINNED, LEAVING, ARRIVING, RETIRED] = [1, 2, 4, 8, 16, 32];
const [FRAME_END, SETTING_UP, WITHIN_PASS, LAST] = [0, 1, 2, 3];

// Reads what bindings/history/pack.c wrote, into an array for each field.
function unpackRanges(text) {
  const names = ["born", "life", "block", "offset", "size", "flags", "file", "line", "name"];
  const packed = new TextEncoder().encode(text);
  let numbers = 0;
  for (let i = 0; i < packed.length; i++) numbers += packed[i] < 95;

  const count = numbers / names.length;
  const fields = names.map(() => new Float64Array(count));
  for (let range = 0, at = 0; range < count; range++) {
    for (const field of fields) {
      let value = 0;
      let weight = 1;
      for (; packed[at] >= 95; weight *= 32) value += (packed[at++] - 95) * weight;
      field[range] = value + (packed[at++] - 63) * weight;
    }
  }
  return { count, ...Object.fromEntries(names.map((name, i) => [name, fields[i]])) };
}

class RunHistory {
  // `number` is the entry's place in the report, from 1. Null if it has no history.
  static load(number) {
    const data = document.getElementById(`data-${number}`);
    return data && new RunHistory(data.textContent, document.getElementById(`ranges-${number}`).textContent);
  }

  constructor(json, packed) {
    Object.assign(this, JSON.parse(json));
    this.ranges = unpackRanges(packed);
    const { moment, on_map } = this.samples;
    this.last = moment.length - 1;
    // The samples that the heap map can show.
    this.steps = [...moment.keys()].filter((i) => on_map[i]);
    this.positions = this.spreadOverFrames();
  }

  // Frame f runs from position f - 1 to f, and its samples share that. Setting up gets a tenth of the axis.
  spreadOverFrames() {
    const { frame } = this.samples;
    const setUp = Math.max(this.totals.frames / 10, 1);
    const positions = [];
    for (let from = 0, to = 0; from < frame.length; from = to) {
      while (frame[to] === frame[from]) to++;
      const width = frame[from] ? 1 : setUp;
      for (let i = from; i < to; i++) positions.push(frame[from] - (width * (to - 1 - i)) / (to - from));
    }
    return positions;
  }

  stepNear(position) {
    const distance = (step) => Math.abs(this.positions[this.steps[step]] - position);
    const last = this.steps.length - 1;
    const after = firstWhere(last, (step) => this.positions[this.steps[step]] >= position);
    return after && distance(after - 1) < distance(after) ? after - 1 : after;
  }

  stepFrom(moment) {
    return firstWhere(this.steps.length - 1, (step) => this.samples.moment[this.steps[step]] >= moment);
  }

  label(sample) {
    const frame = this.samples.frame[sample];
    const kind = this.samples.kind[sample];
    if (kind === SETTING_UP) return `Setting up, step ${sample + 1}`;
    const when = frame ? `Frame ${integer(frame)}` : kind === LAST ? "The end" : "Setting up";
    return kind === WITHIN_PASS ? `${when}, in a pass` : when;
  }

  // The pass that is open at a sample, if it was kept.
  passAt(sample) {
    const moment = this.samples.moment[sample];
    return this.passes.find((pass) => pass.born <= moment && !(pass.died <= moment));
  }

  // The blocks at a sample, each with `used` and its `ranges` in order, as indices of this.ranges.
  blocksAt(sample) {
    if (this.cached?.sample === sample) return this.cached.blocks;
    const moment = this.samples.moment[sample];
    const byId = new Map();
    for (const block of this.blocks) {
      if (block.born <= moment && !(block.died <= moment)) byId.set(block.id, { ...block, used: 0, ranges: [] });
    }
    const { count, born, life, block, offset, size } = this.ranges;
    for (let range = 0; range < count; range++) {
      if (born[range] > moment || (life[range] && born[range] + life[range] <= moment)) continue;
      const home = byId.get(block[range]);
      home.ranges.push(range);
      home.used += size[range];
    }
    const blocks = [...byId.values()];
    for (const { ranges } of blocks) ranges.sort((a, b) => offset[a] - offset[b]);
    this.cached = { sample, blocks };
    return blocks;
  }

  holesOf(block) {
    const { offset, size } = this.ranges;
    const holes = [];
    let end = 0;
    const reach = (start) => start > end && holes.push({ block: block.id, offset: end, size: start - end });
    for (const range of block.ranges) {
      reach(offset[range]);
      end = offset[range] + size[range];
    }
    reach(block.size);
    return holes;
  }

  range(index) {
    const { offset, size, flags, file, line, name } = this.ranges;
    return {
      name: this.names[name[index] - 1],
      offset: offset[index],
      size: size[index],
      flags: flags[index],
      file: this.files[file[index] - 1],
      line: line[index],
    };
  }

  heapName(index) {
    return `Heap ${index} (${this.samples.heaps[index].device_local ? "device-local" : "host"})`;
  }
}
