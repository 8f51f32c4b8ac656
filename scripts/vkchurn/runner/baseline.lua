-- `--baseline`: fails a case whose figures have grown since the run that wrote a JSON report.
local evidence = require "vkchurn.device.evidence"
local figures = require "vkchurn.scenario.figures"
local format = require "vkchurn.base.format"
local json = require "vkchurn.base.json"
local output = require "vkchurn.base.output"
local shell = require "vkchurn.base.shell"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"
local text = require "vkchurn.reporters.text"

---The results with one key and the same paths, in order, as scenarios may share a name.
---@class vkchurn.BaselineCases: { [integer]: table }
---@field paths string[]
---@field taken integer

---@class vkchurn.Baseline
---@field check vkchurn.Check that some figure was compared
---@field private path string
---@field private tolerance number 0.05 is 5%
---@field private results table[] as the file has them
---@field private by_key table<string, vkchurn.BaselineCases[]>
---@field private likeness fun(old: string, new: string): number?
---@field private taken table<table, true>
---@field private lacks_roles boolean? release 0.2.0 wrote it
---@field private differences table<string, string[]> labels, by how the case differs from the baseline
local Baseline = {}
Baseline.__index = Baseline

local MAX_LISTED = 20

local NEW, GONE = "new since the baseline", "gone since the baseline"
local UNFINISHED = "not compared, as it did not finish in the baseline"
local NO_ROLES =
  "%s has no peaks for vram, bar and host, so only their sum was compared. Write it again with --json"

---JSON keeps 14 digits of a number, so both sides are compared as it would give them back.
---@param value any
---@return any
local function as_stored(value)
  return (json.decode(json.encode(value)))
end

---What tells a case from the others.
---@param result vkchurn.CaseResult|table
---@return string key which must be equal
---@return string[] paths words that may name a file, and may then be spelled in other ways
local function identity_of(result)
  -- The name of a case of `exec` is its command line.
  local command = result.file == "exec" and shell.split(result.name)
  local paths = { result.profile, result.allocator, table.unpack(command or { result.file }) }
  return json.encode(as_stored { command and #command or result.name, result.seed, result.params }), paths
end

local RESULT_TYPES =
  { file = "string", name = "string", profile = "string", seed = "number", status = "string" }

---@param result any
---@return boolean
local function is_result(result)
  for field, wanted in pairs(RESULT_TYPES) do
    if type(result) ~= "table" or type(result[field]) ~= wanted then return false end
  end
  return type(result.stats or {}) == "table"
    and type(result.totals or {}) == "table"
    and type(result.failure or {}) == "table"
end

---@param path string
---@return table report
local function read_report(path)
  local function need(held, problem)
    status.need(held, ("--baseline %s: %s"):format(path, problem))
  end
  local file <close>, problem = io.open(path, "rb")
  local contents
  if file then
    contents, problem = file:read "a"
  end
  need(contents, "cannot read it: " .. output.cause(problem))
  need(
    not contents:find "^\xFF\xFE" and not contents:find "^\xFE\xFF",
    "the file is UTF-16; save it as UTF-8"
  )
  local report, not_json = json.decode((contents:gsub("^\u{FEFF}", "")))
  local foreign = "it is not a report of `vkchurn run --json`"
  need(not not_json, ("%s, as it is not JSON (%s)"):format(foreign, not_json))
  need(type(report) == "table" and report.vkchurn and type(report.results) == "table", foreign)
  need(
    report.format == 1,
    ("it has format %s, and this vkchurn reads format 1"):format(json.encode(report.format))
  )
  need(#report.results > 0, "it holds no results")
  for number, result in ipairs(report.results) do
    need(is_result(result), ("%s: result %d lacks a field"):format(foreign, number))
    need(
      type(result.allocator) == "string"
        and type(result.params) == "table"
        and type(result.metrics) == "table",
      ("vkchurn %s did not store the figures to compare; write it again with --json"):format(report.vkchurn)
    )
  end
  return report
end

---Stops the command if the file is no baseline.
---@param path string
---@param tolerance number
---@return vkchurn.Baseline
function Baseline.load(path, tolerance)
  local report, by_key, by_identity = read_report(path), {}, {}
  for _, result in ipairs(report.results) do
    local key, paths = identity_of(result)
    local identity = key .. table.concat(paths, "\0")
    if not by_identity[identity] then
      by_identity[identity] = { paths = paths, taken = 0 }
      tables.add_to(by_key, key, by_identity[identity])
    end
    table.insert(by_identity[identity], result)
  end

  local self = { path = path, tolerance = tolerance, results = report.results, by_key = by_key }
  self.taken, self.differences = {}, {}
  -- A report of release 0.2.0 does not name its working folder, which is often the one that it lies in.
  local folder = type(report.folder) == "string" and report.folder or path:match "^(.*)/" or "."
  self.likeness = require "vkchurn.runner.same_path"(folder)
  local unseen = "no case of this run is in %s, so nothing was compared. Cases are matched by their file or command, "
    .. "name, profile, allocator, parameters and seed; write the baseline again with --json and the same options"
  self.check = { name = "--baseline", unseen = unseen:format(path) }
  return setmetatable(self, Baseline)
end

---Takes the baseline's result for a case.
---@private
---@param result vkchurn.CaseResult
---@return table? old
function Baseline:take(result)
  local key, paths = identity_of(result)
  local best, best_likeness = nil, 0
  for _, cases in ipairs(self.by_key[key] or {}) do
    local likeness = 0
    for i, path in ipairs(paths) do
      likeness = likeness + (self.likeness(cases.paths[i], path) or -math.huge)
    end
    if likeness > best_likeness then
      best, best_likeness = cases, likeness
    end
  end
  if not best then return nil end
  best.taken = best.taken + 1
  return best[best.taken]
end

---@private
---@param how string
---@param result vkchurn.CaseResult|table
function Baseline:note(how, result)
  tables.add_to(
    self.differences,
    how,
    text.one_line(("%s: %s"):format(result.file, result.label or result.name))
  )
end

---@param name string
---@param old number
---@param new number
---@return string
local function describe_growth(name, old, new)
  local before, after = format.stat_pair(name, old, new)
  local percent = old ~= 0 and (" (+%s%%)"):format(format.stat("", 100 * (new - old) / math.abs(old))) or ""
  return ("%s grew from %s to %s%s"):format(name, before, after, percent)
end

---@param result vkchurn.CaseResult
---@return vkchurn.Failure? failure
function Baseline:compare(result)
  local old = self:take(result)
  if not old then return self:note(NEW, result) end
  self.taken[old] = true
  self.check.unseen = ("no case of this run has figures both now and in %s, so nothing was compared. "):format(
    self.path
  ) .. "A case has them if it runs to its end"
  if result.status ~= "passed" then return nil end
  if not figures.are_final(old) then return self:note(UNFINISHED, result) end

  local before, after, lines, grown = figures.of(old), figures.of(result), {}, {}
  for _, name in ipairs(figures.names(before, after)) do
    local was, is = before[name], as_stored(after[name])
    if not was and figures.role_of[name] then
      self.lacks_roles = true
    elseif not was or after[name] == nil then
      self:note(("the metric %s is %s"):format(text.one_line(name), was and GONE or NEW), result)
    else
      self.check.ran = true
      if is > as_stored(was + math.abs(was) * self.tolerance) then
        lines[#lines + 1], grown[#grown + 1] =
          describe_growth(name, was, is), { name = name, old = was, new = is }
      end
    end
  end
  if #grown == 0 then return nil end
  if not old.totals and result.totals.devices > 1 then
    local unseen =
      "the scenario works on %d devices, and %s holds the figures of only one. Write it again with --json"
    return evidence.failure { name = "--baseline", unseen = unseen:format(result.totals.devices, self.path) }
  end
  lines[#lines + 1] = ("(the baseline is %s, with a tolerance of %g%%)"):format(
    self.path,
    100 * self.tolerance
  )
  return { code = "regression", message = table.concat(lines, "\n"), grown = grown }
end

---@param whole_run boolean false for a shard or a run that was stopped, which say nothing of what is gone
---@return string[] lines
function Baseline:notes(whole_run)
  for _, result in ipairs(whole_run and self.results or {}) do
    -- A failed check of the whole run has "vkchurn" as its file. It is not a case, so it cannot be gone.
    if not self.taken[result] and result.file ~= "vkchurn" then self:note(GONE, result) end
  end
  local lines = { self.lacks_roles and NO_ROLES:format(self.path) or nil }
  for how, labels in require("vkchurn.base.order").pairs(self.differences) do
    for i = 1, math.min(#labels, MAX_LISTED) do
      lines[#lines + 1] = ("%s: %s"):format(how, labels[i])
    end
    lines[#lines + 1] = #labels > MAX_LISTED and ("%s: %d more"):format(how, #labels - MAX_LISTED) or nil
  end
  return lines
end

return Baseline
