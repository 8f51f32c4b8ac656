-- Runs the random program of a seed, and then what was accepted of it again, weakened in one place.
local Generator = require "tests.oracle.generator.program"
local Trial = require "tests.oracle.trial"
local churn = require "vkchurn"
local shapes = require "tests.oracle.shapes"
local weaken = require "tests.oracle.weaken"

local programs = {}

-- Each feature, and the percentage of programs that use it. A program with few goes deeper into them.
local FEATURES = {
  { "hammering", 12 },
  { "stages", 70 },
  { "boxes", 60 },
  { "depth", 30 },
  { "aliasing", 25 },
  { "ownership", 25 },
  { "uninitialized", 10 },
  { "flushes", 20 },
  { "noncoherent", 10 },
  { "mapped_moves", 15 },
  { "tables", 20 },
}

local function draw_setup(rng, options)
  local setup, features =
    { validate = options.validate, device = options.device, profile = options.profile }, {}
  for _, feature in ipairs(FEATURES) do
    local name, percent = table.unpack(feature)
    features[name] = rng:int(1, 100) <= percent
  end
  setup.barriers, setup.frames_in_flight =
    options.barriers or rng:pick { "auto", "manual", "manual" }, rng:int(1, 3)
  setup.cuts = shapes.cuts(features.hammering and 4 or shapes.ROW, rng:int(0, shapes.PERIOD - 2))
  setup.flush, setup.uninitialized =
    features.flushes and "manual" or nil, features.uninitialized and "fail" or nil
  features.noncoherent = features.noncoherent or features.flushes
  -- This profile's "readback" memory is not coherent.
  if features.noncoherent then setup.profile = setup.profile or "mali" end
  return setup, features
end

-- The model says whether what is taken away was needed, and the trial holds the device to that.
local function run_weakened(setup, steps, rng, tally)
  local kinds, ways = weaken.ways(steps, setup.cuts)
  if not kinds[1] then return end
  local what = rng:pick(kinds)
  -- Few programs have these, so those that do mostly lose one.
  for _, rare in ipairs { "handover", "invalidate", "flush" } do
    if ways[rare] and rng:int(1, 100) <= 60 then what = rare end
  end
  rng:pick(ways[what])()
  local trial <close> = Trial.new(setup, {})
  local verdict = "weakened, and not needed"
  for _, step in ipairs(steps) do
    -- Without a wait, step() may end a pass later or sooner, and the rest is another program.
    if step.kind == "job" and trial.model.job then break end
    if (step.kind == "step" or step.kind == "run") and not trial.model.job then break end
    if trial:play(step) then
      verdict = "weakened, and caught: " .. what
      break
    end
  end
  trial:finish()
  tally[verdict] = (tally[verdict] or 0) + 1
end

local function run(seed, options, tally)
  local rng = churn.rng(seed)
  local setup, features = draw_setup(rng, options)
  local trial <close> = Trial.new(setup, tally, options.on_refusal)
  Generator.new(rng, trial, features):write_program(rng:size(4, 40))
  trial:finish()
  run_weakened(setup, trial.accepted, rng, tally)
end

-- options: { count, first, validate, device, profile, barriers, on_refusal }, the last as in Trial.new. Returns counts
-- of what happened, and a report if the device and the model differed.
function programs.run(options)
  local tally = {}
  for seed = options.first, options.first + options.count - 1 do
    local agreed, problem = xpcall(run, debug.traceback, seed, options, tally)
    if not agreed and problem ~= Trial.STOPPED then
      local difference = type(problem) == "table" and problem.difference
      return tally,
        ("%s\n-- Seed %d: %s"):format(difference and problem.program or "", seed, difference or problem)
    end
  end
  return tally
end

return programs
