-- What `vkchurn tune` prints.
local format = require "vkchurn.base.format"
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"
local text = require "vkchurn.reporters.text"

local report = {}

---@param failure vkchurn.Failure
---@return string
function report.failure(failure)
  local place = text.place(failure)
  local message, raised = text.one_line(failure.message), failure.fault
  -- The message of a refusal goes on to give advice, which would compete with the search's.
  if raised and raised.requested then
    local resource = raised.resource and (' "%s"'):format(text.one_line(raised.resource)) or ""
    message = ("no room for the request%s of %s (%s)."):format(
      resource,
      format.bytes(raised.requested),
      raised.cause
    )
  end
  return ("%s%s: %s"):format(failure.code, place and " at " .. text.one_line(place) or "", message)
end

---@param label string|integer
---@param trial vkchurn.TuningTrial
---@param case_count integer
---@return any[]
local function cells_of(label, trial, case_count)
  local figures = trial.figures
  local passed = case_count > 1 and ("%d/%d pass"):format(case_count - trial.failed, case_count)
  return {
    label,
    passed or trial.failed == 0 and "passes" or "fails",
    format.bytes(figures.peak_reserved),
    format.bytes(figures.mean_reserved),
    ("%.0f%%"):format(100 * (1 - figures.mean_used / math.max(figures.mean_reserved, 1))),
    ("%.0f"):format(figures.peak_blocks),
    format.bytes(figures.bytes_moved),
  }
end

---@param advice vkchurn.Advice
---@return string
local function draw_table(advice)
  local case_count = #advice.original.runs
  local rows, remarks = { { "", "", "peak", "mean", "waste", "blocks", "moved" } }, { { "changes" } }
  local function add(label, trial)
    local changes = {}
    for i, change in ipairs(trial.tuning and settings.changes(trial.tuning) or {}) do
      changes[i] = text.one_line(change.text)
    end
    changes[#changes + 1] = trial.failed > 0 and "(up to the failure)" or nil
    rows[#rows + 1], remarks[#rows + 1] = cells_of(label, trial, case_count), changes
  end
  for rank, trial in
    ipairs(advice.best and advice.best.failed == 0 and { advice.best, table.unpack(advice.others) } or {})
  do
    add(rank, trial)
  end
  add("as it is", advice.original)
  if advice.recorded then add("as recorded", advice.recorded) end

  local lines = format.columns(rows, 3)
  for i, line in ipairs(lines) do
    local between = "\n" .. (" "):rep(#line + 4)
    lines[i] = (("  %s  %s"):format(line, table.concat(remarks[i], between)):gsub(" +$", ""))
  end
  return table.concat(lines, "\n")
end

local COMPARED = { { "peak_reserved", "peak" }, { "mean_reserved", "mean" }, { "bytes_moved", "moved" } }

---@param with vkchurn.TuningTrial
---@param without vkchurn.TuningTrial
---@return string
local function describe_gain(with, without)
  if without.failure then return "without it the run ends in " .. without.failure.code end
  if without.void then return "without it the run is skipped" end
  local made, made_without = with.figures.driver_allocations, without.figures.driver_allocations
  local blocks = ("%.0f blocks are made in place of %.0f"):format(made, made_without)
  local function memory(trial)
    return trial.figures.peak_reserved + trial.figures.mean_reserved
  end
  local moves_no_less = with.figures.bytes_moved >= without.figures.bytes_moved
  if made < made_without and memory(with) >= memory(without) and moves_no_less then return blocks end
  local parts = {}
  for _, each in ipairs(COMPARED) do
    local now, before = with.figures[each[1]], without.figures[each[1]]
    local share = before > 0 and (" (%+.0f%%)"):format(100 * (now / before - 1)) or ""
    local amount = (now < before and "-" or "+") .. format.bytes(math.abs(now - before))
    parts[#parts + 1] = now ~= before and ("%s %s%s"):format(each[2], amount, share) or nil
  end
  local fewer_refusals = without.figures.refused - with.figures.refused
  parts[#parts + 1] = fewer_refusals > 0 and ("%g fewer refusals"):format(fewer_refusals) or nil
  return parts[1] and table.concat(parts, ", ") or blocks
end

---@param advice vkchurn.Advice
---@return string
local function verdict(advice)
  local original, best = advice.original, advice.best
  local nothing = advice.is_cut_short and "Nothing helps so far" or "Nothing helps"
  if (best or original).failed > 0 then return nothing .. ": no setting that was tried cures the failure." end
  if not best and advice.recorded and advice.recorded.failed > 0 then
    return "This allocator cures the failure as it is, by other blocks or by falling back to another heap."
      .. " No setting that was tried saves enough to add to that."
  end
  if not best then
    return nothing .. ": no setting that was tried saves enough memory to be worth the change."
  end
  local cured = original.failed > 0 and "cures the failure" or "wins: " .. describe_gain(best, original)
  local lines, changes = { ("Setting 1 %s."):format(cured) }, settings.changes(best.tuning)
  for i, change in ipairs(#changes > 1 and changes or {}) do
    lines[i + 1] = ("  %s: %s"):format(text.one_line(change.text), describe_gain(best, advice.without[i]))
  end
  if lines[2] then lines[1] = lines[1] .. " What each change adds to the others:" end
  return table.concat(lines, "\n")
end

---@param subject vkchurn.Subject
---@param advice vkchurn.Advice
---@param trial_count integer
---@return string
local function closing_notes(subject, advice, trial_count)
  local notes = { table.unpack(advice.notes) }
  if advice.recorded and advice.recorded.failed > 0 then
    notes[#notes + 1] =
      "The recording ends where the program did. If it then goes on, record and tune it again."
  end
  tables.append(notes, subject.notes)
  local ending = advice.is_cut_short and ", when the time was up. More --time may find more." or "."
  notes[#notes + 1] = ("Measured %d settings%s"):format(trial_count, ending)
  return table.concat(notes, "\n")
end

---@param subject vkchurn.Subject
---@param advice vkchurn.Advice
---@param trial_count integer
---@return string
function report.describe(subject, advice, trial_count)
  local cases, best, failure = subject.cases, advice.best, advice.original.failure
  local what = cases[2] and ("the average of %d runs"):format(#cases) or cases[1].entry.name
  local parts = { text.one_line(("%s: %s, on %s"):format(subject.given, what, subject.allocator)) }
  parts[#parts + 1] = failure and "As it is, it ends in " .. report.failure(failure)
  parts[#parts + 1] = draw_table(advice)
  parts[#parts + 1] = verdict(advice)
  if subject.is_vma and best and best.failed == 0 then
    parts[#parts + 1] = "Setting 1 in C++, for VMA 3:"
    parts[#parts + 1] = require "vkchurn.tune.vma_advice"(best.tuning, best.runs[1], subject.is_recording)
  end
  parts[#parts + 1] = closing_notes(subject, advice, trial_count)
  return table.concat(parts, "\n\n")
end

---@param best vkchurn.TuningTrial?
---@param trial_count integer
---@return string
function report.progress(best, trial_count)
  if not best then return "tuning: measuring it as it is" end
  local has_cure = not best.void and best.failed == 0
  local so_far = has_cure and "best peak " .. format.bytes(best.figures.peak_reserved) or "no cure yet"
  return ("tuning: %d settings measured, %s"):format(trial_count, so_far)
end

return report
