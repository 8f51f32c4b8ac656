// Passes and their moves, and the largest allocations.

// `columns` maps each heading to a function of a row. A heading that starts with "<" is aligned left.
function table(rows, columns, choose) {
  const entries = Object.entries(columns);
  const cell = (tag, heading, text) => html(tag, heading.startsWith("<") ? { class: "words", title: text } : {}, text);
  const body = html("tbody", {}, rows.map((row) => {
    const line = html("tr", {}, entries.map(([heading, value]) => cell("td", heading, value(row))));
    const pick = () => {
      for (const other of body.children) other.ariaSelected = other === line;
      choose(row);
    };
    const onkeydown = (event) => event.key === "Enter" && pick();
    return choose ? fill(line, { tabindex: 0, onclick: pick, onkeydown }, []) : line;
  }));
  const head = html("tr", {}, entries.map(([heading]) => cell("th", heading, heading.replace("<", ""))));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), body));
}

function movesOf(pass) {
  const missing = pass.moves - pass.listed.length;
  return [
    html("h2", {}, `Moves of pass ${integer(pass.number)}`),
    table(pass.listed, {
      "<What": (move) => move.name ?? shortPlace(move),
      Size: (move) => bytes(move.size),
      From: (move) => `${move.from_block} @ ${integer(move.from_offset)}`,
      To: (move) => `${move.to_block} @ ${integer(move.to_offset)}`,
    }),
    faint("A place is block @ offset.", missing > 0 && ` Not listed: ${counted(missing, "move")}.`),
  ];
}

// `seek(moment)` shows a moment on the heap map.
function passesSection(run, seek) {
  const { passes, totals } = run;
  if (!passes.length) return null;
  const moves = html("section", { id: "moves" }, movesOf(passes.at(-1)));
  const choose = (pass) => {
    moves.replaceChildren(...movesOf(pass));
    seek(pass.born);
  };
  const columns = {
    Pass: (pass) => integer(pass.number),
    Frames: (pass) => `${integer(pass.frame)}–${pass.died ? integer(pass.end_frame) : "open"}`,
    "<Queue": (pass) => pass.queue,
    Moves: (pass) => integer(pass.moves),
    Moved: (pass) => bytes(pass.bytes),
    Blocks: (pass) => `${pass.blocks_before}${pass.died ? ` → ${pass.blocks_after}` : ""}`,
  };
  return html("div", { class: "pair" },
    html("section", { id: "passes" },
      html("h2", {}, "Passes"),
      table(passes, columns, choose),
      passes.length < totals.passes && faint(`The last ${integer(passes.length)} of ${integer(totals.passes)}.`)),
    moves);
}

function linesSection(run) {
  return run.lines.length > 0 && html("section", { id: "lines" },
    html("h2", {}, "Largest allocations by script line"),
    table(run.lines, {
      "<Line": (line) => place(line) || "unknown",
      "Most held at once": (line) => bytes(line.peak),
      "Held at the end": (line) => bytes(line.live),
      Largest: (line) => bytes(line.largest),
      Allocations: (line) => integer(line.count),
      "In all": (line) => bytes(line.bytes),
    }));
}

// For a layout that no script made.
function largestSection(run) {
  const { size, block } = run.ranges;
  const top = Uint32Array.from(size.keys()).sort((a, b) => size[b] - size[a]).subarray(0, 50);
  return html("section", {},
    html("h2", {}, "Largest allocations"),
    table([...top].map((range) => ({ ...run.range(range), block: block[range] })), {
      "<Name": (range) => range.name ?? "unnamed",
      "<Kind": (range) => kindOf(range.flags),
      Size: (range) => bytes(range.size),
      Block: (range) => range.block,
      Offset: (range) => integer(range.offset),
    }));
}
