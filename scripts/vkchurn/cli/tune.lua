-- `vkchurn tune`: searches for the settings that cure a failure or save memory, and writes the scenario with them.
local options = require "vkchurn.cli.options"
local status = require "vkchurn.cli.status"

local DEFAULT_SECONDS = 45

-- Each case keeps a trace, and is replayed for each candidate.
local MAX_CASES = 100

local VMA_STRATEGIES = { "min_memory", "min_time", "min_offset" }

local function configure(command)
  command:argument("file", "A scenario file, an application's recording, or a GFXReconstruct capture.")
  command:option("-o --output", "Write the scenario with the best settings applied."):argname "OUT.lua"
  options.selection(command)
  command
    :option("--seeds", "Find one setting for all seeds of a range.")
    :argname("A..B")
    :convert(options.seeds)
  command
    :option("--time", ("Start no more trials after this many seconds (default: %d)."):format(DEFAULT_SECONDS))
    :argname("S")
    :convert(options.named("--time", options.seconds))
  options.jobs(command)
  options.device(command)
end

---@return string folder
---@return table remover to be closed
local function temporary_folder()
  local uv = require "luv"
  local folder = status.need(uv.fs_mkdtemp(uv.os_tmpdir() .. "/vkchurn-tune-XXXXXX"))
  local function remove()
    for name in uv.fs_scandir_next, assert(uv.fs_scandir(folder)) do
      uv.fs_unlink(folder .. "/" .. name)
    end
    uv.fs_rmdir(folder)
  end
  return folder, setmetatable({}, { __close = remove })
end

---@param path string
---@param count integer|"a"
---@return string
local function read(path, count)
  local file <close> = status.need(io.open(path, "rb"))
  local text, problem = file:read(count)
  return text or status.need(not problem and "", ("cannot read %s: %s"):format(path, problem))
end

---@param args table
---@param folder string
---@return string path of a scenario file
local function as_scenario(args, folder)
  if not args.file:lower():find "%.jsonl?$" then return args.file end
  local layout = require("vkchurn.import").load(args.file, { profile = args.profile[1] })
  local advice =
    "%s is a dump, which has no history to tune. `vkchurn import` says what defragmenting it wins"
  status.need(layout.capture, advice:format(args.file))
  local path = folder .. "/" .. args.file:match "[^/]*$" .. ".lua"
  local out <close> = status.need(require("vkchurn.output").open(path))
  status.need(require "vkchurn.import.write"(out, layout, args.file))
  status.need(out:commit())
  return path
end

---Takes the lists out of `--set`. For the block size and the allocator's options they are the values to try.
---@param settings vkchurn.Settings
---@return { block_sizes: integer[]?, option_values: table }
local function take_choices(settings)
  local choices, fixed = { option_values = {} }, {}
  for _, sweep in ipairs(settings.sweeps or {}) do
    local key = require("vkchurn.params").allocator_key(sweep.name)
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

---@param workers vkchurn.Workers
---@param settings vkchurn.Settings
---@return vkchurn.Case[]
---@return string[] notes
local function select_cases(workers, settings)
  local next_case, selection = require("vkchurn.runner").select_cases(workers, settings)
  if workers.interrupted then status.stop(status.interrupted, "interrupted") end
  local advice = "tune takes at most %d runs, and %d are selected. Use --filter, or fewer --seeds"
  status.need(selection.total <= MAX_CASES, advice:format(MAX_CASES, selection.total))
  local cases = {}
  for case in next_case do
    local reply = case.entry.reply
    if reply then
      local cause = reply.failure and require("vkchurn.tune.report").failure(reply.failure) or reply.reason
      status.stop(status.usage, ("cannot load %s: %s"):format(case.entry.file, cause))
    end
    cases[#cases + 1] = case
    local same = case.entry.allocator == cases[1].entry.allocator
    status.need(same, "the scenarios set different allocators. Choose among them with --filter")
  end
  return cases, selection.notes
end

---Stops the command unless there is something to tune.
---@param original vkchurn.Trial
---@param cases vkchurn.Case[]
---@param settings vkchurn.Settings
local function check_original(original, cases, settings)
  if original.void and original.failure then
    local cause = require("vkchurn.tune.report").failure(original.failure)
    status.stop(
      status.failed,
      "cannot tune a run that fails for another reason than its use of memory: " .. cause
    )
  end
  status.need(not original.void, ("nothing to tune: the scenario is skipped (%s)"):format(original.reason))
  local asked = original.figures.served + original.figures.refused > 0
  status.need(asked, "nothing to tune: the scenario leaves no placement to the allocator of its `dev`")
  local unread = require("vkchurn.runner.unread").new(settings.sweeps)
  local problem = unread:problem(false, { cases[1].entry.file }, settings)
  status.need(not problem, problem)
end

---What a file needs beside its tuning, to run as it was tuned without the command line's options.
---@param advice vkchurn.Advice
---@param cases vkchurn.Case[]
---@return vkchurn.StoredTuning
local function stored_tuning(advice, cases)
  local uv, with = require "luv", require("vkchurn.tune.settings").with
  local case, before = cases[1], advice.original.runs[1].stored
  local stored = with((advice.best or advice.original).tuning, { "params" }, before.params)
  local function locate(name)
    return name and name:find "[./]" and uv.fs_realpath(name) or name
  end
  stored.allocator, stored.profile =
    before.allocator or locate(case.allocator), before.profile or locate(case.profile)
  for name, value in pairs(case.params) do
    stored = with(stored, { "params", name }, value)
  end
  local names, seen = {}, {}
  for _, each in ipairs(cases) do
    names[#names + 1], seen[each.entry.name] = not seen[each.entry.name] and each.entry.name or nil, true
  end
  stored.scenarios = #names < #case.entry.siblings and names or nil
  return stored
end

---@param path string
---@param inputs string[]
---@param advice vkchurn.Advice
---@param trials vkchurn.Trials
---@param is_recording boolean
local function write_tuned(path, inputs, advice, trials, is_recording)
  local uv, source = require "luv", trials.cases[1].entry.file
  local out <close> = status.need(require("vkchurn.output").open(path, inputs))
  out:write(require "vkchurn.tune.write"(read(source, "a"), stored_tuning(advice, trials.cases)))
  status.need(out:commit())
  status.say("Wrote " .. path)
  -- A scenario may read files beside it. A recording reads none, and is slow to load.
  if is_recording or uv.fs_stat(path).type ~= "file" then return end
  local copy = trials:run({ { file = path } })[1]
  if require("vkchurn.tune.ranking").agree(copy, advice.best or advice.original) then return end
  local cause = copy.failure and require("vkchurn.tune.report").failure(copy.failure) or "its figures differ"
  status.stop(
    status.usage,
    ("%s does not run as %s did, so keep it in the same folder: %s"):format(path, source, cause)
  )
end

---@param advice vkchurn.Advice
---@param trials vkchurn.Trials
---@param is_vma boolean
local function print_advice(advice, trials, is_vma)
  local best, notes = advice.best, advice.notes
  status.say(require("vkchurn.tune.report").describe(advice))
  if best and best.failed == 0 and is_vma then
    status.say(
      "\nSetting 1 in C++, for VMA 3:\n\n" .. require "vkchurn.tune.vma_advice"(best.tuning, best.runs[1])
    )
  end
  if advice.recorded and advice.recorded.failed > 0 then
    notes[#notes + 1] =
      "The recording ends where the program did. If the program goes on to more, record and tune it again."
  end
  local ending = trials.ran_out_of_time and ", when the time was up. More --time may find more." or "."
  notes[#notes + 1] = ("Measured %d settings%s"):format(trials.count, ending)
  status.say("\n" .. table.concat(notes, "\n"))
end

---@param trials vkchurn.Trials
---@param best vkchurn.Trial?
---@return string
local function describe_progress(trials, best)
  if not best then return "tuning: measuring it as it is" end
  local has_cure = not best.void and best.failed == 0
  local peak = has_cure and require("vkchurn.format").bytes(best.figures.peak_reserved)
  return ("tuning: %d settings measured, %s"):format(
    trials.count,
    peak and "best peak " .. peak or "no cure yet"
  )
end

local function run(args)
  local deadline = require("luv").hrtime() / 1e9 + (args.time or DEFAULT_SECONDS)
  status.need(not (args.seed and args.seeds), "give --seed or --seeds, not both")
  local settings = options.settings(args, {})
  for _, axis in ipairs { "profile", "allocator" } do
    status.need(#(settings[axis .. "s"] or {}) <= 1, ("tune takes one --%s"):format(axis))
  end
  local choices, inputs = take_choices(settings), { args.file, table.unpack(settings.profiles or {}) }
  inputs[#inputs + 1] = (settings.allocators or {})[1]
  if args.output then status.need(require("vkchurn.output").check(args.output, inputs)) end

  local folder, remover = temporary_folder()
  local _ <close> = remover
  local workers <close> = require("vkchurn.runner").open_workers(settings)
  settings.paths = { as_scenario(args, folder) }
  local is_recording = read(settings.paths[1], 1 << 16):find "%.recording%s*[({]" ~= nil
  -- A recording keeps its original places unless an allocator is named.
  local is_unnamed = is_recording and not settings.allocators
  local cases, notes = select_cases(workers, settings)
  local allocator = cases[1].entry.allocator or cases[1].allocator or require("vkchurn.allocator").DEFAULT
  for _, case in ipairs(is_unnamed and cases or {}) do
    case.allocator = allocator
  end
  local is_vma = allocator == "vma" or allocator:find "vk_mem_alloc%.h$" ~= nil
  if is_vma then choices.option_values.strategy = choices.option_values.strategy or VMA_STRATEGIES end

  local progress <close> = require("vkchurn.cli.progress").start()
  local trials, adviser
  local function on_tick()
    progress:show(function()
      return describe_progress(trials, adviser.search and adviser.search.best)
    end)
  end
  trials = require("vkchurn.tune.trials").new {
    workers = workers,
    cases = cases,
    settings = settings,
    folder = folder,
    deadline = deadline,
    on_tick = on_tick,
  }
  adviser = require("vkchurn.tune.advise").new(trials, choices)
  check_original(adviser:measure_original(is_recording and not cases[1].entry.allocator), cases, settings)
  local advice = adviser:advise()
  progress:stop()

  table.move(notes, 1, #notes, #advice.notes + 1, advice.notes)
  local subject = #cases == 1 and require("vkchurn.runner.matrix").label(cases[1])
    or ("%d runs"):format(#cases)
  status.say(
    require("vkchurn.reporters.text").one_line(("%s: %s, on %s"):format(args.file, subject, allocator))
      .. "\n"
  )
  print_advice(advice, trials, is_vma)
  if (advice.best or advice.original).failed > 0 then return status.failed end
  if args.output then write_tuned(args.output, inputs, advice, trials, is_recording) end
  return trials.interrupted and status.interrupted or status.passed
end

---@type vkchurn.Subcommand
return {
  summary = "Search for the settings that cure a failure or save the most memory.",
  examples = {
    "vkchurn tune streaming.lua --seeds 1..5 -o tuned.lua",
    "vkchurn tune recording.lua --allocator vma --time 120",
  },
  configure = configure,
  run = run,
}
