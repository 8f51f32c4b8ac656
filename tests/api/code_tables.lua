-- docs/command.md, with its tables of codes written from the code.
local command = require "tests.support.command"

local function with_table(page, heading, rows, row_text)
  local lines = { heading, "|---|---|" }
  for _, row in ipairs(rows) do
    lines[#lines + 1] = row_text(row)
  end
  local start = assert(page:find(heading, 1, true))
  return page:sub(1, start - 1) .. table.concat(lines, "\n") .. page:sub((page:find("\n\n", start, true)))
end

local page = command.read(command.root .. "/docs/command.md")
page = with_table(page, "| Exit status | Meaning |", require("vkchurn.base.status").meanings, function(row)
  return ("| %d | %s |"):format(row.status, row.meaning)
end)
return with_table(page, "| Code | Meaning |", require "vkchurn.faults.endings", function(row)
  return ("| `%s` | %s |"):format(row.code, row.meaning)
end)
