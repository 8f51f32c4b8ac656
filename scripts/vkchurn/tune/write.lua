-- Writes a tuned file: the original, under a call that applies the tuning.
local literal = require "vkchurn.base.literal"
local output = require "vkchurn.base.output"
local ranking = require "vkchurn.tune.ranking"
local report = require "vkchurn.tune.report"
local settings = require "vkchurn.tune.settings"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"
local uv = require "luv"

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
local function tuned_text(original, stored)
  -- A byte-order mark and a `#!` line must stay first.
  local start = original:match "^\u{FEFF}()" or 1
  start = original:match("^#[^\n]*\n()", start) or start
  local first, last = original:find(pattern_of(FIRST_LINE) .. ".-\n" .. pattern_of(LAST_LINE), start)
  local above = first and original:sub(start, first - 1) or ""
  local old_lines = first and count_lines(original:sub(first, last)) or 0
  local shift = count_lines(header(stored, 0)) - old_lines
  return original:sub(1, start - 1), above, header(stored, shift), original:sub(last and last + 1 or start)
end

---What a file needs beside its tuning, to run as it was tuned without the command line's options.
---@param advice vkchurn.Advice
---@param cases vkchurn.Case[]
---@return vkchurn.StoredTuning
local function stored_tuning(advice, cases)
  local case, before = cases[1], advice.original.runs[1].stored
  local tuning = (advice.best or advice.original).tuning
  local stored = tables.merged(tuning) --[[@as vkchurn.StoredTuning]]
  local function locate(name)
    return name and name:find "[./]" and uv.fs_realpath(name) or name
  end
  stored.allocator = before.allocator or locate(case.allocator)
  local vma = { allocator = case.entry.allocator or stored.allocator, vma_build = before.vma_build }
  stored.vma_build = require("vkchurn.allocator").storable_build(vma)
  stored.profile = before.profile or locate(case.profile)
  stored.params = next(case.params) and tables.merged(before.params, case.params) or before.params
  local names = tables.distinct(tables.pluck(tables.pluck(cases, "entry"), "name"))
  stored.scenarios = #names < #case.entry.siblings and names or nil
  return stored
end

---@param path string
---@param inputs string[] files that it must not replace
---@param subject vkchurn.Subject
---@param advice vkchurn.Advice
---@param trials vkchurn.Trials
return function(path, inputs, subject, advice, trials)
  local out <close> = output.open(path, inputs)
  out:write(tuned_text(subject:read "a", stored_tuning(advice, subject.cases)))
  out:commit()
  status.say("Wrote " .. path)

  -- A scenario may read files beside it, so its copy is tried. A recording reads none, and is slow to load.
  if subject.is_recording or uv.fs_stat(path).type ~= "file" then return end
  local copy = trials:run({ { file = path } })[1]
  local cause = copy.failure and report.failure(copy.failure) or "its figures differ"
  local problem = ("%s does not run as %s did, so keep it in the same folder: %s"):format(
    path,
    subject.file,
    cause
  )
  status.need((ranking.compare_runs(copy, advice.best or advice.original)), problem)
end
