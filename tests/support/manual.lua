-- The fenced blocks of a page of the manual.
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

return manual
