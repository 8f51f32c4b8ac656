-- Applies a tuning to the scenarios of a file. A file that `vkchurn tune` wrote calls `apply`, and the search tries
-- its candidates through the same code.
local churn = require "vkchurn"
local core = require "vkchurn.core"
local params = require "vkchurn.scenario.params"
local scenario = require "vkchurn.scenario"
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"
local Tuner = require "vkchurn.tune.tuner"

local tune = {}

---What the file has given to `apply`.
---@type vkchurn.StoredTuning
tune.stored = {}

---The options that a tuning replaces, as the running scenario declared them.
---@type { block_size: integer?, allocator_options: table? }
tune.untuned_options = {}

local candidate ---@type vkchurn.Tuning?
local tuned_file ---@type string?
local declare = churn.scenario

---@param declared vkchurn.Declaration
---@param tuning vkchurn.Tuning
local function declare_tuned(declared, tuning)
  local options = declared.options
  local untuned = { block_size = options.block_size, allocator_options = options.allocator_options }
  options.block_size = tuning.block_size or options.block_size
  options.allocator_options = tuning.allocator_options
      and tables.merged(options.allocator_options, tuning.allocator_options)
    or options.allocator_options
  declare(declared.name, options, function(dev, rng)
    tune.untuned_options = untuned
    local frames_in_flight = options.frames_in_flight or params.values.frames_in_flight --[[@as integer?]]
    local _ <close> = Tuner.start(dev, tuning, tuned_file, frames_in_flight)
    declared.body(dev, rng)
  end)
end

---Stands in for churn.scenario.
local function receive(...)
  local declared = scenario.check(...)
  local is_chosen = not tune.stored.scenarios or tables.find(tune.stored.scenarios, declared.name)
  local options, stored = declared.options, is_chosen and tune.stored or {}
  options.allocator, options.profile =
    options.allocator or stored.allocator, options.profile or stored.profile
  options.vma_build = options.vma_build or stored.vma_build
  declare_tuned(declared, candidate or stored)
end

---Applies to the scenarios that the calling file declares from here on.
---@param stored vkchurn.StoredTuning
function tune.apply(stored)
  settings.check(stored)
  params.values = tables.merged(stored.params, params.values)
  tune.stored, tuned_file, churn.scenario = stored, core.caller(), receive
end

---Has `tuning` take the place of the file's own. Call it before the file is loaded.
---@param tuning vkchurn.Tuning? nil keeps the file's own
---@param file string
function tune.try(tuning, file)
  candidate, tuned_file, churn.scenario = tuning, file, receive
end

return tune
