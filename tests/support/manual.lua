-- The fenced blocks of a page of the manual, and following its walk-through.
local command = require "tests.support.command"

local manual = {}

-- Each is { fence, line, text }. With no language, it gives them all.
function manual.blocks_of(page, language)
  local blocks, open, number = {}, nil, 0
  for line in command.read(command.root .. "/" .. page):gmatch "([^\n]*)\n" do
    local fence = line:match "^%s*```(.*)"
    number = number + 1
    if fence and open then
      blocks[#blocks + 1], open = (not language or open.fence:match "^%S*" == language) and open or nil, nil
    elseif fence then
      open = { fence = fence, line = number, text = "" }
    elseif open then
      open.text = open.text .. line .. "\n"
    end
  end
  return blocks
end

local function one_line(text)
  return text:gsub("%s+", " "):match "^ ?(.-) ?$"
end

-- The parts of what a page shows, between lines of "...", must be in the output, however they are wrapped.
function manual.check_shown(shown, output)
  for part in (shown .. "...\n"):gmatch "(.-)%.%.%.\n" do
    require("luassert").matches(one_line(part), one_line(output), 1, true)
  end
end

-- A suite that holds the page's `lua file=NAME` blocks.
function manual.suite_of(page)
  local files = {}
  for _, block in ipairs(manual.blocks_of(page, "lua")) do
    local name = block.fence:match "file=(%S+)"
    if name then files[name] = block.text end
  end
  return require("tests.support.suite").new({}, files)
end

-- Runs the `sh` blocks of the page's first section in order. A `text` block shows the output of the block before it.
-- Returns how many blocks ran.
function manual.follow(page, suite, env)
  local check = require "luassert"
  local text = command.read(command.root .. "/" .. page)
  local _, last_line = text:match("^.-\n## .-\n## "):gsub("\n", "")
  local _, first_line = text:match("^.-\n## "):gsub("\n", "")
  local printed, steps = "", 0
  for _, block in ipairs(manual.blocks_of(page)) do
    local in_section = block.line > first_line and block.line < last_line
    if in_section and block.fence:find "^sh" then
      local result = suite:shell("set -e\n" .. block.text, { env = env })
      check.equal(block.fence:find "fails" and 1 or 0, result.status, result.output)
      printed, steps = result.output, steps + 1
    elseif in_section and block.fence == "text" then
      manual.check_shown(block.text, printed)
    end
  end
  return steps
end

return manual
