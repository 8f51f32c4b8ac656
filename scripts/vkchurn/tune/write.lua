-- The text of a tuned file: the original, under a call that applies the tuning.
local literal = require "vkchurn.record.literal"
local settings = require "vkchurn.tune.settings"

local FIRST_LINE = "-- Settings from `vkchurn tune`, which apply to the scenarios below.\n"
local LAST_LINE = "-- End of the settings.\n"

---@param text string
---@return integer
local function count_lines(text)
  return select(2, text:gsub("\n", ""))
end

---@param stored vkchurn.StoredTuning
---@param shift integer how many lines the file's calls move down
---@return string
local function header(stored, shift)
  local lines = { 'local churn = require "vkchurn"', 'require("vkchurn.tune").apply {' }
  for _, keys in ipairs { settings.CONTEXT_KEYS, settings.TUNING_KEYS } do
    for _, key in ipairs(keys) do
      if key == "pools" and stored.pools then
        lines[#lines + 1] = "  pools = {"
        for _, pool in ipairs(stored.pools) do
          local moved = pool.line and not pool.file and settings.with(pool, { "line" }, pool.line + shift)
          local remark = moved and " -- Keep the line up to date as you edit this file." or ""
          lines[#lines + 1] = ("    %s,%s"):format(literal.value(moved or pool), remark)
        end
        lines[#lines + 1] = "  },"
      elseif stored[key] ~= nil then
        lines[#lines + 1] = ("  %s = %s,"):format(key, literal.block(stored[key], "  ", key))
      end
    end
  end
  return FIRST_LINE .. table.concat(lines, "\n") .. "\n}\n" .. LAST_LINE
end

---@param line string
---@return string pattern that matches it with either line end
local function pattern_of(line)
  return (line:gsub("%p", "%%%0"):gsub("\n", "\r?\n"))
end

---@param original string a scenario file's text, which may have been tuned before
---@param stored vkchurn.StoredTuning
---@return string ... to be written one after another
return function(original, stored)
  -- A byte-order mark and a `#!` line must stay first.
  local start = original:match "^\u{FEFF}()" or 1
  start = original:match("^#[^\n]*\n()", start) or start
  local first, last = original:find(pattern_of(FIRST_LINE) .. ".-\n" .. pattern_of(LAST_LINE), start)
  local above = first and original:sub(start, first - 1) or ""
  local old_lines = first and count_lines(original:sub(first, last)) or 0
  local shift = count_lines(header(stored, 0)) - old_lines
  return original:sub(1, start - 1), above, header(stored, shift), original:sub(last and last + 1 or start)
end
