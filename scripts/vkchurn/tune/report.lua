-- What `vkchurn tune` prints.
local format = require "vkchurn.base.format"
local ranking = require "vkchurn.tune.ranking"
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

-- ## The tables

---@class vkchurn.ReportRow: vkchurn.Finalist
---@field label string|integer

---The best of each combination of kinds of change, and then the file as it is.
---@param advice vkchurn.Advice
---@return vkchurn.ReportRow[]
local function rows_of(advice)
  local rows, shown = {}, {}
  for _, finalist in ipairs(advice.ranked) do
    local kinds = table.concat(tables.pluck(settings.changes(finalist.seen.tuning), "kind"), " ")
    rows[#rows + 1] = not shown[kinds] and tables.merged(finalist, { label = #rows + 1 }) or nil
    shown[kinds] = true
  end
  if advice.best then rows[1].seen = advice.best end
  rows[#rows + 1] = tables.merged(advice.as_it_is, { label = "as it is", seen = advice.original })
  return rows
end

---@param cells any[][]
---@param first_on_right integer?
---@return string
local function draw(cells, first_on_right)
  return (("  " .. table.concat(format.columns(cells, first_on_right), "\n  ")):gsub(" +%f[\n\0]", ""))
end

---@param trial vkchurn.TuningTrial
---@return string
local function passes(trial)
  local count = #trial.samples
  if count == 1 then return trial.failed == 0 and "passes" or "fails" end
  return ("%d/%d pass"):format(count - trial.failed, count)
end

---@param rows vkchurn.ReportRow[]
---@return string?
local function draw_changes(rows)
  local cells = {}
  for rank = 1, #rows - 1 do
    local changes = tables.pluck(settings.changes(rows[rank].seen.tuning), "text")
    for i, change in ipairs(changes[1] and changes or { "remove the file's tuning" }) do
      cells[#cells + 1] = { i == 1 and ("Setting %d:"):format(rank) or "", text.one_line(change) }
    end
  end
  return cells[1] and draw(cells)
end

---@param rows vkchurn.ReportRow[]
---@param recorded vkchurn.TuningTrial?
---@return string
local function draw_figures(rows, recorded)
  local cells, has_failure =
    { { "", "", "peak", "vram", "bar", "host", "mean", "waste", "blocks", "moved" } }, false
  local function add(label, trial)
    local figures, row = trial.figures, { label, passes(trial) }
    for _, name in ipairs { "peak_reserved", "vram", "bar", "host", "mean_reserved" } do
      row[#row + 1] = format.bytes(figures[name])
    end
    cells[#cells + 1] = tables.append(row, {
      ("%.0f%%"):format(
        100 * (figures.mean_reserved - figures.mean_used) / math.max(figures.mean_reserved, 1)
      ),
      ("%.0f"):format(figures.peak_blocks),
      format.bytes(figures.bytes_moved),
    })
    has_failure = has_failure or trial.failed > 0
  end
  for _, row in ipairs(rows) do
    add(row.label, row.seen)
  end
  if recorded then add("as recorded", recorded) end
  return draw(cells, 3)
    .. (has_failure and "\n  The figures of a run that fails are those up to its failure." or "")
end

local OTHER_RUNS = {
  seeds = "On %d runs with seeds that the search did not see:",
  variations = "On %d copies of the run, with the order and the sizes of its requests varied a little:",
  variation = "On a copy of the run, with the order and the sizes of its requests varied a little:",
  same = "Its seed changes nothing and it cannot be replayed, so only the budget was varied:",
}

---@param rows vkchurn.ReportRow[]
---@param other_runs vkchurn.OtherRuns
---@return string
local function draw_finals(rows, other_runs)
  local cells = { { "", "", "average peak", "worst peak", "with a tighter budget" } }
  for i, row in ipairs(rows) do
    local unseen = assert(row.unseen)
    local average, worst = unseen.figures.peak_reserved or 0, unseen.worst.peak_reserved or 0
    cells[i + 1] =
      { row.label, passes(unseen), format.bytes(average), format.bytes(worst), passes(row.tight) }
  end
  local count = #other_runs.samples
  local kind = count == 1 and other_runs.kind == "variations" and "variation" or other_runs.kind
  return ("%s\n\n%s"):format(OTHER_RUNS[kind]:format(count), draw(cells, 3))
end

-- ## The verdict

local NO_SETTING_IN_TERMS =
  "No setting that was tried both passes and keeps to your terms (--min-block, --max-blocks, --keep-jobs)."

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
  local fewer_refusals = without.set_aside and 0 or without.figures.refused - with.figures.refused
  parts[#parts + 1] = fewer_refusals > 0 and ("%g fewer refusals"):format(fewer_refusals) or nil
  return parts[1] and table.concat(parts, ", ") or blocks
end

---Leaving one change out may be worse than making none, and a gain against that would be one that nobody gets.
---@param with vkchurn.TuningTrial
---@param without vkchurn.TuningTrial
---@param before vkchurn.TuningTrial what the user has today
---@return string
local function describe_share(with, without, before)
  local peak = without.figures.peak_reserved
  if before.failed + without.failed == 0 and ranking.is_higher(peak, before.figures.peak_reserved) then
    return "without it the peak rises to " .. format.bytes(peak)
  end
  return describe_gain(with, without)
end

---@param now vkchurn.Figures
---@param before vkchurn.Figures
---@return boolean
local function saves_memory(now, before)
  local is_lower = ranking.is_higher(before.peak_reserved, now.peak_reserved)
    or ranking.is_higher(before.mean_reserved, now.mean_reserved)
  return is_lower and ranking.cost_of_run(now) < ranking.cost_of_run(before)
end

---@param advice vkchurn.Advice
---@return string
local function verdict(advice)
  local original, best = advice.original, advice.best
  local nothing = advice.is_cut_short and "Nothing helps so far" or "Nothing helps"
  local before, nearest = advice.recorded or original, advice.nearest
  if not best and nearest.failed == 0 and not ranking.meets_terms(nearest, advice) then
    local blocks = (" The nearest holds %d blocks."):format(nearest.worst.peak_blocks)
    return NO_SETTING_IN_TERMS .. (ranking.excess_blocks(nearest, advice) > 0 and blocks or "")
  end
  if (best or original).failed > 0 then return nothing .. ": no setting that was tried cures the failure." end
  if not ranking.meets_terms(best or original, advice) then return NO_SETTING_IN_TERMS end
  if not best and before.failed > 0 then
    return "This allocator cures the failure as it is, by other blocks or by falling back to another heap."
      .. " No setting that was tried saves enough to add to that."
  end
  if not best then
    return nothing
      .. ": no setting that was tried saves enough memory, on other runs too, to be worth the change."
  end

  local result = "wins: " .. describe_gain(best, before)
  if before.failed > 0 or original.failed > 0 then
    result = "cures the failure"
  elseif not ranking.meets_terms(original, advice) then
    result = "keeps to your terms: " .. describe_gain(best, before)
  elseif advice.caveat and not saves_memory(best.figures, before.figures) then
    return "Nothing is won: the program as it was recorded does as well as any setting that was tried."
  end
  local lines, changes = { ("Setting 1 %s."):format(result) }, settings.changes(best.tuning)
  for i, change in ipairs(#changes > 1 and changes or {}) do
    lines[i + 1] = ("  %s: %s"):format(
      text.one_line(change.text),
      describe_share(advice.ranked[1].seen, advice.without[i], before)
    )
  end
  if lines[2] then lines[1] = lines[1] .. " What each change adds to the others:" end
  local unseen = advice.ranked[1].unseen
  if unseen and unseen.failure then
    lines[#lines + 1] = ("It still fails %d of the other runs, first with %s"):format(
      unseen.failed,
      report.failure(unseen.failure)
    )
  end
  if unseen and ranking.excess_blocks(unseen, advice) > 0 then
    local warning = "On the other runs it holds up to %d blocks, which is more than --max-blocks."
    lines[#lines + 1] = warning:format(unseen.worst.peak_blocks)
  end
  return table.concat(lines, "\n")
end

---Such a row may look the best of all, so the reader is told what is wrong with it.
---@param rows vkchurn.ReportRow[]
---@param advice vkchurn.Advice
---@return string?
local function warn_of_blocks(rows, advice)
  local lines = {}
  for rank = 1, #rows - 1 do
    local figures = rows[rank].seen.figures
    if ranking.has_too_many_blocks(rows[rank].seen, advice) then
      local warning = "Setting %d takes many blocks: %.0f calls of vkAllocateMemory for %.0f requests."
      lines[#lines + 1] = warning:format(rank, figures.driver_allocations, figures.served)
    end
  end
  return lines[1] and table.concat(lines, "\n")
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
  local set_aside = (advice.recorded or advice.original).set_aside
  if set_aside then
    local cause = set_aside.code == "out_of_memory" and "a refusal that was made on purpose" or set_aside.code
    notes[#notes + 1] = ('The program failed (%s). No setting cures that, so "passes" leaves it aside.'):format(
      cause
    )
  end
  if advice.is_approximate then
    notes[#notes + 1] = "A replay comes close to this scenario's figures, but does not give them exactly."
    notes[#notes + 1] =
      'In the first table, setting 1 and "as it is" are runs of the scenario itself. The rest are replays.'
  end
  tables.append(notes, subject.notes)
  local ending = advice.is_interrupted and ", when the search was interrupted."
    or advice.is_cut_short and ", when the time was up. More --time may find more."
    or "."
  notes[#notes + 1] = ("Ran %d trials%s"):format(trial_count, ending)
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
  local rows = rows_of(advice)
  parts[#parts + 1] = advice.caveat
  parts[#parts + 1] = failure and "As it is, it ends in " .. report.failure(failure)
  parts[#parts + 1] = draw_changes(rows)
  parts[#parts + 1] = draw_figures(rows, advice.recorded)
  parts[#parts + 1] = best and advice.other_runs and draw_finals(rows, advice.other_runs)
  parts[#parts + 1] = verdict(advice)
  parts[#parts + 1] = warn_of_blocks(rows, advice)
  if subject.is_vma and best then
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
  return ("tuning: %d trials, %s"):format(trial_count, so_far)
end

return report
