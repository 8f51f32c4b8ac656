-- vkchurn run
local options = require "vkchurn.cli.options"
local reports = require "vkchurn.cli.reports"
local status = require "vkchurn.base.status"

local function configure(command)
  command:argument("path", "Scenario files, and folders to search for them."):target("paths"):args "+"
  options.selection(command)
  options.add(command, "--seeds A..B", "Run with each seed of a range.", options.seeds)
  options.add(command, "--tags A,B", "Only scenarios with any of these tags."):count "*"
  options.add(command, "--skip-tags A,B", "Leave out scenarios with any of these tags."):count "*"
  options.add(command, "--shard I/N", "Run part I of N equal parts, from 1.", options.shard)
  command:flag("--list", "List what would run, and run nothing.")
  options.jobs(command)
  options.device(command)
  local debug = command:flag("--debug", "Open a Lua prompt at a failure, with the locals in scope.")
  command:mutex(reports.configure(command), debug)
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

local function run(args)
  local settings = options.settings(args, args.paths)
  reports.add_settings(args, settings)
  if args.list then return list(settings) end

  settings.debug = args.debug
  if args.window or args.debug then
    settings.jobs, settings.interactive = 1, true
  end
  local summary = require("vkchurn.runner").run(settings, reports.reporters(args, settings))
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
