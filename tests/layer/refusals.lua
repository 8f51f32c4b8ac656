-- Lets through to the validation layer the commands of random programs that vkchurn refuses as `missing_barrier`.
-- Arguments: the number of programs, and the first seed. Prints how often the layer reported the hazard, and how
-- often it was silent for each reason in silences.lua, apart by tabs. Any other silence is a failure.
local insider = require "insider"
local programs = require "tests.oracle.programs"
local silences = require "tests.layer.silences"

local counts = {}

-- The list is cut off after the refused command, so that nothing else in it can cause a report.
local function let_through(trial, recorded, fault)
  local commands = {}
  for _, command in ipairs(recorded.commands) do
    commands[#commands + 1] = command.line <= fault.line and command or nil
  end
  trial:check_layer()
  insider.permit(trial.env.dev)
  trial.lines[#trial.lines + 1] = 'require("insider").permit(dev)'
  local passed, report =
    trial:run { kind = "record", name = "refused", queue = recorded.queue, commands = commands }
  if passed then
    passed, report = trial:run { kind = "submit", name = "refused" }
  end
  if passed then
    passed, report = pcall(trial.env.dev.check, trial.env.dev)
  end
  if not passed and not tostring(report):find "SYNC%-HAZARD" then trial:differ("%s", report) end
  return not passed
end

local function on_refusal(trial, step, fault, predicted)
  -- Some are passed over, so that hazards late in a program get their turn.
  if step.kind ~= "submit" or fault.code ~= "missing_barrier" or fault.line % 3 ~= 0 then return end
  local outcome = let_through(trial, trial.model.lists[step.name], fault) and "reported"
    or silences.explain(predicted)
  if not outcome then trial:differ("the layer is silent about %s", fault) end
  counts[outcome] = (counts[outcome] or 0) + 1
  trial:stop()
end

-- Hazards are let through on lavapipe only, where they cannot hang a GPU.
local options = { validate = true, device = "llvmpipe", barriers = "manual", on_refusal = on_refusal }
options.count, options.first = math.tointeger(tonumber(arg[1])), math.tointeger(tonumber(arg[2]))
local _, difference = programs.run(options)
assert(not difference, difference)
for outcome, count in pairs(counts) do
  print(outcome, count)
end
