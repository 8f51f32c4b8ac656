-- The drivers that the layer can play: hostile ones for --late and --dirty, and those of the runs of --stress.
local tables = require "vkchurn.base.tables"

local drivers = {}

---What core/mirror/driver_settings.h declares.
---@class vkchurn.Driver
---@field pace "prompt"|"late"|"late_writes"|nil
---@field fill "zeros"|"garbage"|"dangling"|nil
---@field seed integer
---@field tells_stacks boolean?
---@field is_searching boolean?
---@field first integer?
---@field last integer?
---@field last_submission integer?
---@field kept_image integer?
---@field kept_path string?

---One run of --stress. The driver is hostile to the resources whose identities lie from `first` to `last`, or to all.
---@class vkchurn.StressRun
---@field kind "friendly"|"late"|"late-writes"|"dirty"
---@field first integer?
---@field last integer?
---@field last_submission integer? a late driver is hostile in no later one. At 0, a dirty one spares what is destroyed
---@field kept_image integer? the number of the presented image that is written to `kept_path`
---@field kept_path string?

---What a hostile driver has done to a resource.
---@class vkchurn.Exposure
---@field identity integer the same in each run of a steady program
---@field how "late_read"|"late_write"|"early_end"|"garbage"
---@field name string?
---@field made_at string?
---@field has_line boolean `made_at` has a file and a line
---@field kind "buffer"|"image"
---@field size integer
---@field submission integer 0 if no work had a part in it
---@field frame integer?

-- The garbage is the same in every run, so that what it causes repeats.
local SEED = 1

local KINDS = {
  friendly = { pace = "prompt", fill = "zeros" },
  late = { pace = "late", fill = "zeros" },
  ["late-writes"] = { pace = "late_writes", fill = "zeros" },
  dirty = { pace = "prompt", fill = "garbage" },
}

---@param description vkchurn.LaunchDescription
---@return vkchurn.Driver
function drivers.of_description(description)
  return {
    pace = description.late and "late" or nil,
    fill = description.dirty and "garbage" or nil,
    seed = SEED,
  }
end

---@param run vkchurn.StressRun
---@return vkchurn.Driver
function drivers.of_run(run)
  local driver = tables.merged(run, KINDS[run.kind])
  driver.kind, driver.seed, driver.is_searching = nil, SEED, true
  return driver
end

---@param run vkchurn.StressRun
---@return string text KIND[:FIRST-LAST[:SUBMISSION]]
function drivers.spell(run)
  return table.concat({ run.kind, run.first and run.first .. "-" .. run.last, run.last_submission }, ":")
end

---@param text string what `spell` gives
---@return vkchurn.StressRun?
function drivers.parse(text)
  local kind, first, last, submission = text:match "^([%a-]+):?(%d*)%-?(%d*):?(%d*)$"
  local integer = math.tointeger
  if
    not KINDS[kind]
    or integer(first) and not integer(last)
    or integer(submission) and not integer(first)
  then
    return nil
  end
  local run =
    { kind = kind, first = integer(first), last = integer(last), last_submission = integer(submission) }
  return drivers.spell(run) == text and run or nil
end

return drivers
