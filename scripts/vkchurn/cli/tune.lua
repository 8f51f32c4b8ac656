-- `vkchurn tune`: searches for the settings that cure a failure or save memory, and writes the scenario with them.
local options = require "vkchurn.cli.options"
local status = require "vkchurn.base.status"

-- The search ends by itself. This limit is for a slow scenario that has to be run for each setting.
local DEFAULT_SECONDS = 45

local VMA_STRATEGIES = { "min_memory", "min_time", "min_offset" }

-- VMA 3.3.0 reads uninitialized memory in a balanced job, so what that wins is chance.
local JOB_STRATEGIES, VMA_JOB_STRATEGIES = { "balanced", "fast", "full" }, { "fast", "full" }

local function configure(command)
  command:argument("file", "A scenario file, an application's recording, or a GFXReconstruct capture.")
  options.add(command, "-o --output OUT.lua", "Write the scenario with the best settings applied.")
  options.selection(command)
  options.add(command, "--seeds A..B", "Find one setting for all seeds of a range.", options.seeds)
  options.add(command, "--min-block SIZE", "Advise no block size below this.", options.size)
  options.add(
    command,
    "--max-blocks N",
    "Advise nothing that holds more blocks than this at once.",
    options.count
  )
  command:flag("--keep-jobs", "Leave defragmentation as it is: change no job, and add none.")
  local time_help = "End the search after this many seconds, if it has not ended by then (default %d)."
  options.add(command, "--time S", time_help:format(DEFAULT_SECONDS), options.seconds)
  options.jobs(command)
  options.device(command)
end

---Takes the lists out of `--set`. For the block size and the allocator's options they are the values to try.
---@param settings vkchurn.Settings
---@return vkchurn.SearchChoices choices with the lists only
local function take_choices(settings)
  local choices, fixed = { option_values = {} }, {}
  for _, sweep in ipairs(settings.sweeps or {}) do
    local key = require("vkchurn.scenario.params").allocator_key(sweep.name)
    if #sweep.values == 1 then
      fixed[#fixed + 1] = sweep
    elseif key then
      choices.option_values[key] = sweep.values
    else
      local advice = "tune takes one value for --set %s. `vkchurn run --table` compares several"
      status.need(sweep.name == "block_size", advice:format(sweep.name))
      choices.block_sizes = sweep.values
    end
  end
  settings.sweeps = fixed
  return choices
end

---Stops the command unless there is something to tune.
---@param original vkchurn.TuningTrial
---@param subject vkchurn.Subject
---@param settings vkchurn.Settings
local function check_original(original, subject, settings)
  if original.void and original.failure then
    local cause = require("vkchurn.tune.report").failure(original.failure)
    status.stop(status.failed, "cannot tune a run that fails for another reason than its memory: " .. cause)
  end
  status.need(not original.void, ("nothing to tune: the scenario is skipped (%s)"):format(original.reason))
  status.need(
    original.figures.served + original.figures.refused > 0,
    "nothing to tune: the scenario leaves no placement to the allocator of its `dev`. "
      .. "To tune an application, record it first"
  )
  require "vkchurn.runner.unread"({}, {}, false, { subject.file }, settings)
end

---@param args table
---@return vkchurn.Settings
---@return string[] inputs the files that the output must not replace
local function read_arguments(args)
  local settings, inputs = options.settings(args, {}), { args.file }
  for _, axis in ipairs { "profile", "allocator" } do
    local values = settings[axis .. "s"] or {}
    status.need(#values <= 1, ("tune takes one --%s"):format(axis))
    inputs[#inputs + 1] = values[1]
  end
  if args.output then require("vkchurn.base.output").check(args.output, inputs) end
  return settings, inputs
end

local function run(args)
  local report = require "vkchurn.tune.report"
  local deadline = require("luv").hrtime() / 1e9 + (args.time or DEFAULT_SECONDS)
  local settings, inputs = read_arguments(args)
  local choices = take_choices(settings)

  local subject <close> = require("vkchurn.tune.subject").new(args.file)
  local workers <close> = require("vkchurn.runner").open_workers(settings)
  subject:load(workers, settings)
  choices.option_values.strategy = choices.option_values.strategy or subject.is_vma and VMA_STRATEGIES or nil
  choices.job_strategies = subject.is_vma and VMA_JOB_STRATEGIES or JOB_STRATEGIES
  choices.terms = { min_block = args.min_block, max_blocks = args.max_blocks, keep_jobs = args.keep_jobs }

  local progress <close> = require("vkchurn.reporters.progress").start(io.stderr)
  local trials = require("vkchurn.tune.trials").new(workers, subject, settings, deadline)
  local adviser = require("vkchurn.tune.advise").new(trials, choices)
  local function describe_progress()
    return report.progress(adviser.search and adviser.search.best, trials.count)
  end
  -- A terminal has one line that is redrawn. In a log, each would be a new one.
  trials.on_tick = require("luv").guess_handle(2) == "tty"
      and function()
        progress:show(describe_progress)
      end
    or nil

  check_original(adviser:measure_original(subject), subject, settings)
  local advice = adviser:advise()
  progress:erase()
  trials.on_tick = nil
  status.say(report.describe(subject, advice, trials.count))
  local advised = advice.best or advice.original
  local passes = advised.failed == 0 and require("vkchurn.tune.ranking").meets_terms(advised, advice)
  if passes and args.output then
    require "vkchurn.tune.write"(args.output, inputs, subject, advice, trials)
  end
  return trials.interrupted and status.interrupted or passes and status.passed or status.failed
end

---@type vkchurn.Subcommand
return {
  summary = "Search for the settings that cure a failure or save the most memory.",
  examples = {
    "vkchurn tune streaming.lua --seeds 1..5 -o tuned.lua",
    "vkchurn tune recording.lua --allocator vma --min-block 16MiB",
  },
  configure = configure,
  run = run,
}
