-- The options for reports, views and recordings, which `run` and `exec` share.
local options = require "vkchurn.cli.options"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"

local reports = {}

local OUTPUTS = { "junit", "json", "csv", "record", "report", "trace" }

---@param command any
---@return any tap the flag --tap
function reports.configure(command)
  command:flag("--fail-fast", "Stop at the first failure.")
  command:mutex(
    command:flag(
      "-v --verbose",
      "Show what runs that pass have printed, as when there is one file or program."
    ),
    command:flag("-q --quiet", "Show only failures and the totals.")
  )
  local tap = command:flag("--tap", "Print TAP in place of the usual lines.")
  command:flag("--table", "Print the peaks and metrics of each setting, over its seeds.")
  options.add(command, "--csv FILE", "Write that table as CSV.")
  options.add(command, "--baseline OLD.json", "Fail a case whose peaks or metrics grew since this --json.")
  options.add(command, "--tolerance 5%", "The growth that --baseline allows (default: 0%).", options.percent)
  options.add(command, "--junit FILE", "Write JUnit XML.")
  options.add(command, "--json FILE", "Write JSON, with each scenario's final stats and timings.")
  options.add(command, "--record FILE", "Write what a scenario did as a flat scenario.")
  options.add(command, "--report FILE.html", "Write an HTML report.")
  options.add(command, "--trace FILE.json", "Write a trace for Perfetto.")
  command:flag("--window", "Watch the memory in a window.")
  return tap
end

---@param args table
---@param settings vkchurn.Settings
function reports.add_settings(args, settings)
  status.need(args.baseline or not args.tolerance, "--tolerance needs --baseline")
  local viewed = args.report or args.trace or args.window
  settings.monitors = {
    ["vkchurn.recorder"] = args.record and {
      record = args.record,
      only_applications = args.subcommand == "exec",
      timeout = args.timeout,
      max_memory = args.max_memory,
    },
    ["vkchurn.views"] = viewed and { report = args.report, trace = args.trace, window = args.window },
  }
  settings.baseline, settings.tolerance = args.baseline, args.tolerance
  -- The figures of an allocator that is not repeatable differ from a baseline's by chance.
  settings.defaults.audit = args.baseline and "repeatable"
  settings.measure = (args.json or args.csv or args.table or args.baseline or args.report) ~= nil
end

---A reporter that refuses, before the run, an output that could not be written after it.
---@param args table
---@param settings vkchurn.Settings
---@return vkchurn.Reporter
local function output_check(args, settings)
  local function start(run)
    local inputs, owners = { table.unpack(settings.profiles or {}) }, {}
    inputs[#inputs + 1] = args.baseline
    tables.append(inputs, run.files)
    for _, option in ipairs(OUTPUTS) do
      local path = args[option]
      if path then
        status.need(not owners[path], ("--%s and --%s both name %s"):format(owners[path], option, path))
        require("vkchurn.base.output").check(path, inputs)
        owners[path] = option
      end
    end
  end
  return { start = start }
end

---@param args table
---@param settings vkchurn.Settings
---@param console vkchurn.Reporter? takes the place of the usual lines, and leaves stdout alone
---@return vkchurn.Reporter[]
function reports.reporters(args, settings, console)
  local reporters = { output_check(args, settings) }
  local function add(module, ...)
    reporters[#reporters + 1] = require("vkchurn.reporters." .. module)(...)
  end
  for _, module in ipairs { "vkchurn.recorder", "vkchurn.views" } do
    local own = settings.monitors[module]
    if own then reporters[#reporters + 1] = require(module).reporter(own) end
  end
  if args.junit then add("junit", args.junit) end
  if args.json then add("json", args.json) end
  local param_names = tables.pluck(settings.sweeps or {}, "name")
  if args.csv then add("csv", args.csv, param_names) end
  if args.table then add("table", param_names) end
  if os.getenv "GITHUB_ACTIONS" == "true" then
    add("github", (args.tap or console) and io.stderr or io.stdout)
  end

  -- This one comes last, so that it can print the others' notes before the totals.
  local stat = #settings.paths == 1 and require("luv").fs_stat(settings.paths[1])
  local verbose = args.verbose or (stat and stat.type == "file" and not args.quiet)
  local style = { verbose = verbose, quiet = args.quiet, no_progress = args.debug }
  reporters[#reporters + 1] = console
    or require("vkchurn.reporters." .. (args.tap and "tap" or "console"))(style)
  return reporters
end

return reports
