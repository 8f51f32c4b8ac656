-- vkchurn run
local options = require "vkchurn.cli.options"
local status = require "vkchurn.cli.status"

local OUTPUTS = { "junit", "json", "csv", "record", "report", "trace" }

local function configure(command)
  command:argument("path", "Scenario files, and folders to search for them."):target("paths"):args "+"
  options.selection(command)
  command:option("--seeds", "Run with each seed of a range."):argname("A..B"):convert(options.seeds)
  command:option("--tags", "Only scenarios with any of these tags."):argname("A,B"):count "*"
  command:option("--skip-tags", "Leave out scenarios with any of these tags."):argname("A,B"):count "*"
  command:option("--shard", "Run part I of N equal parts, from 1."):argname("I/N"):convert(options.shard)
  command:flag("--list", "List what would run, and run nothing.")
  options.jobs(command)
  command:flag("--fail-fast", "Stop at the first failure.")
  options.device(command)
  command:mutex(
    command:flag("-v --verbose", "Show what passing scenarios print, as when one file is run."),
    command:flag("-q --quiet", "Show only failures and the totals.")
  )
  command:mutex(
    command:flag("--tap", "Print TAP in place of the usual lines."),
    command:flag("--debug", "Open a Lua prompt at a failure, with the locals in scope.")
  )
  command:flag("--table", "Print the peaks and metrics of each setting, over its seeds.")
  command:option("--csv", "Write that table as CSV."):argname "FILE"
  command
    :option("--baseline", "Fail a case whose peaks or metrics grew since this --json.")
    :argname "OLD.json"
  command
    :option("--tolerance", "The growth that --baseline allows (default: 0%).")
    :argname("5%")
    :convert(options.named("--tolerance", options.percent))
  command:option("--junit", "Write JUnit XML."):argname "FILE"
  command:option("--json", "Write JSON, with each scenario's final stats and timings."):argname "FILE"
  command:option("--record", "Write what a scenario did as a flat scenario."):argname "FILE"
  command:option("--report", "Write an HTML report."):argname "FILE.html"
  command:option("--trace", "Write a trace for Perfetto."):argname "FILE.json"
  command:flag("--window", "Watch the memory in a window.")
end

---@param settings vkchurn.Settings
---@return integer
local function list(settings)
  local matrix, text = require "vkchurn.runner.matrix", require "vkchurn.reporters.text"
  local ending = status.passed
  for case in require("vkchurn.runner").list(settings) do
    local failure = case.entry.reply and case.entry.reply.failure
    if failure then
      io.stderr:write(
        text.printable((text.place(failure) or case.entry.file) .. ": " .. failure.message),
        "\n"
      )
      ending = status.failed
    else
      text.print(text.one_line(case.entry.file .. ": " .. matrix.label(case)) .. "\n")
    end
  end
  return ending
end

---A reporter that refuses, before the run, an output that could not be written after it.
---@param args table
---@param settings vkchurn.Settings
---@return vkchurn.Reporter
local function output_check(args, settings)
  local function start(run)
    local inputs, owners = { table.unpack(settings.profiles or {}) }, {}
    inputs[#inputs + 1] = args.baseline
    table.move(run.files, 1, #run.files, #inputs + 1, inputs)
    for _, option in ipairs(OUTPUTS) do
      local path = args[option]
      if path then
        status.need(not owners[path], ("--%s and --%s both name %s"):format(owners[path], option, path))
        status.need(require("vkchurn.output").check(path, inputs))
        owners[path] = option
      end
    end
  end
  return { start = start }
end

---@param args table
---@return table<string, table>
local function observers_of(args)
  local viewed = args.report or args.trace or args.window
  return {
    ["vkchurn.record"] = args.record and { record = args.record },
    ["vkchurn.views"] = viewed and { report = args.report, trace = args.trace, window = args.window },
  }
end

---@param args table
---@param settings vkchurn.Settings
---@return vkchurn.Reporter[]
local function reporters_of(args, settings)
  local reporters = { output_check(args, settings) }
  local function add(module, ...)
    reporters[#reporters + 1] = require("vkchurn.reporters." .. module)(...)
  end
  for _, module in ipairs { "vkchurn.record", "vkchurn.views" } do
    local own = settings.observers[module]
    if own then reporters[#reporters + 1] = require(module).reporter(own) end
  end
  if args.junit then add("junit", args.junit) end
  if args.json then add("json", args.json) end
  local param_names = {}
  for i, sweep in ipairs(settings.sweeps or {}) do
    param_names[i] = sweep.name
  end
  if args.csv then add("csv", args.csv, param_names) end
  if args.table then add("table", param_names) end
  if os.getenv "GITHUB_ACTIONS" == "true" then add("github", args.tap and io.stderr or io.stdout) end

  -- This one comes last, so that it can print the others' notes before the totals.
  local stat = #args.paths == 1 and require("luv").fs_stat(args.paths[1])
  local verbose = args.verbose or (stat and stat.type == "file" and not args.quiet)
  add(args.tap and "tap" or "console", { verbose = verbose, quiet = args.quiet, no_progress = args.debug })
  return reporters
end

local function run(args)
  status.need(not (args.seed and args.seeds), "give --seed or --seeds, not both")
  status.need(args.baseline or not args.tolerance, "--tolerance needs --baseline")
  local settings = options.settings(args, args.paths)
  if args.list then return list(settings) end

  settings.observers, settings.debug = observers_of(args), args.debug
  settings.baseline, settings.tolerance = args.baseline, args.tolerance
  settings.measure = (args.json or args.csv or args.table or args.baseline or args.report) ~= nil
  if args.window or args.debug then
    settings.jobs, settings.interactive = 1, true
  end
  local summary = require("vkchurn.runner").run(settings, reporters_of(args, settings))
  return summary.interrupted and status.interrupted or summary.failed > 0 and status.failed or status.passed
end

---@type vkchurn.Subcommand
return {
  summary = "Run scenario files and folders.",
  examples = {
    "vkchurn run scenarios/",
    "vkchurn run streaming.lua --profile nvidia-bar,steam-deck --seeds 1..100",
    "vkchurn run streaming.lua --set block_size=8MiB,64MiB --seeds 1..10 --table",
    "vkchurn run scenarios/ --baseline last-week.json --tolerance 5%",
    "vkchurn run scenarios/ --tags defrag --shard 2/4 --junit results.xml",
    "vkchurn run streaming.lua --filter 'level load' --seed 42 --report report.html",
  },
  configure = configure,
  run = run,
}
