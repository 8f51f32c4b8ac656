-- Takes the manual's picture: the report on the sample's last scenario, at the pass that frees the most blocks.
-- Usage: picture.lua SAMPLE OUT.png
local command = require "tests.support.command"

local path = command.scratch() .. "/report.html"
local result = command.run { "run", arg[1], "--report", path }
assert(result.status == 0, result.output)

local browser <close> = require "tests.support.browser"()
browser:call("Emulation.setScrollbarsHidden", { hidden = true })
browser:resize(1360, 1080)
browser:open(path)
browser:prefer "light"
browser:click "nav a:last-child"
local shown = browser:eval [[{
  const { passes } = JSON.parse(document.getElementById(`data-${location.hash.slice(1)}`).textContent);
  const freed = (pass) => pass.blocks_before - pass.blocks_after;
  const largest = passes.reduce((a, b) => (freed(b) > freed(a) ? b : a));
  document.querySelector("#passes tbody").children[passes.indexOf(largest)].click();
  scrollTo(0, 0);
  document.getElementById("state").textContent;
}]]
assert(shown:find "in flight", "the map does not show the pass: " .. shown)
browser:screenshot(arg[2])
