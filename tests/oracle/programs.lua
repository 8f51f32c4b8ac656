-- Runs the random program of a seed, and then what was accepted of it again, less one wait or barrier.
local Generator = require "tests.oracle.generator"
local Trial = require "tests.oracle.trial"
local churn = require "vkchurn"
local shapes = require "tests.oracle.shapes"

local programs = {}

local HAZARDS =
  { "missing_barrier", "wrong_layout", "queue_hazard", "host_hazard", "in_use", "pass_ended_early" }

-- Each is a list and an index into it.
local function removable(steps)
  local found, recorded = {}, {}
  local function add_barriers(commands)
    for i, command in ipairs(commands) do
      found[#found + 1] = command.kind == "barrier" and { commands, i } or nil
    end
  end
  for i, step in ipairs(steps) do
    if step.kind == "wait" or step.kind == "wait_for" then found[#found + 1] = { steps, i } end
    if step.kind == "record" then recorded[step.name] = step.commands end
    if step.kind == "submit" then add_barriers(recorded[step.name]) end
    for _, move in ipairs(step.moves or {}) do
      add_barriers(move.barriers)
    end
  end
  return found
end

-- The model says whether what is removed was needed, and the trial holds the device to that.
local function mutate(setup, steps, rng, tally)
  local places = removable(steps)
  if not places[1] then return end
  table.remove(table.unpack(rng:pick(places)))
  local trial <close> = Trial.new(setup, {})
  local verdict = "removals that were not needed"
  for _, step in ipairs(steps) do
    -- Without the wait, step() may end a pass later or sooner, and the rest is another program.
    if step.kind == "job" and trial.model.job then break end
    if (step.kind == "step" or step.kind == "run") and not trial.model.job then break end
    if trial:play(step) then
      verdict = "needed removals caught"
      break
    end
  end
  trial:finish()
  tally[verdict] = (tally[verdict] or 0) + 1
end

local function run(seed, options, tally)
  local rng = churn.rng(seed)
  local setup = { validate = options.validate, device = options.device, profile = options.profile }
  setup.barriers, setup.frames_in_flight = rng:pick { "auto", "manual" }, rng:int(1, 3)
  setup.cuts = shapes.cuts(rng:int(0, shapes.PERIOD - 2))
  local trial <close> = Trial.new(setup, tally)
  Generator.new(rng, trial):write_program(rng:size(4, 40))
  trial:finish()
  mutate(setup, trial.accepted, rng, tally)
end

-- options: { count, first, validate, device, profile }. Returns counts of what happened, and a report if the device
-- and the model differed.
function programs.run(options)
  local tally = {}
  for _, code in ipairs(HAZARDS) do
    tally[code] = 0
  end
  for seed = options.first, options.first + options.count - 1 do
    local agreed, problem = xpcall(run, debug.traceback, seed, options, tally)
    if not agreed then
      local difference = type(problem) == "table" and problem.difference
      return tally,
        ("%s\n-- Seed %d: %s"):format(difference and problem.program or "", seed, difference or problem)
    end
  end
  return tally
end

return programs
