-- vkchurn exec
local drivers = require "vkchurn.application.drivers"
local fail_each = require "vkchurn.cli.fail_each"
local limits = require "vkchurn.cli.limits"
local options = require "vkchurn.cli.options"
local reports = require "vkchurn.cli.reports"
local shell = require "vkchurn.base.shell"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"

-- Of each run, when there are several. One run alone has no timeout.
local DEFAULT_TIMEOUT = 60

-- Of all the runs of --stress together.
local DEFAULT_SECONDS = 600

-- What results and views say has placed the memory.
local ALLOCATOR = "application"

local NOTHING_REFUSED = "no block was refused, as the program asked for none. Run it far enough to allocate"

local function configure(command)
  command:argument("command", "The program and its arguments, after --."):args "+"
  options.profile(command)
  command
    :option("--budget", "Set the budget of a heap: vram, bar or host.")
    :argname("HEAP=SIZE")
    :count("*")
    :convert(limits.budget)
  command
    :option("--max", "Fail if a stat, such as vram.reserved, goes above a value.")
    :argname("STAT=VALUE")
    :count("*")
    :convert(limits.max)
  command:mutex(
    options.add(command, "--fail-at N", "Refuse the Nth block.", options.count),
    options.add(command, "--fail-from N", "Refuse the Nth block, and every later one.", options.count),
    command:flag("--fail-each", "Run once for each block, and refuse it. Only a crash or a hang fails."),
    command:flag("--fail-each-site", "The same, but only once for each call stack that asks for blocks.")
  )
  command:option("--leaks", "Whether memory that is never freed fails the run."):choices { "fail", "release" }
  command:flag("--keep-going", "Let the program run on after a fault, and list each distinct one at its end.")
  command
    :option("--suppress", "Ignore the faults that a file's CODE PATTERN lines match.")
    :argname("FILE")
    :count "*"
  options
    .add(
      command,
      "--skip-frames PATTERN",
      "Name no resource after these functions, files or libraries, as in 'gfx::*'."
    )
    :count "*"
  command
    :option("--stray-writes", "Whether a write that lands in no resource fails the run (default: list).")
    :choices { "fail", "list" }
  command:flag("--late", "Run each submission as late as Vulkan allows.")
  command:flag("--dirty", "Fill memory with garbage wherever Vulkan leaves it undefined.")
  command:flag(
    "--stress",
    "Compare runs on a friendly driver and on those two, and find the cause of a difference."
  )
  options
    .add(command, "--output FILE", "With --stress, also compare a file that the program writes.")
    :count "*"
  options.add(
    command,
    "--time S",
    ("End --stress after this many seconds (default: %d)."):format(DEFAULT_SECONDS),
    options.seconds
  )
  options.add(
    command,
    "--jobs -j N",
    "Runs at a time (default: 1; for --stress the cores, up to 8).",
    options.count
  )
  options.add(
    command,
    "--stress-run RUN",
    "Repeat one run of --stress, as its fault spells it.",
    options.converter("friendly, late, late-writes or dirty, as in late:FIRST-LAST:SUBMISSION", drivers.parse)
  )
  command:option("--frames", "What ends a frame (default: present)."):choices { "present", "submit" }
  options.timeout(command, "none for one run, else 60")
  options.device(command)
  reports.configure(command)
end

---The command line that repeats one run.
---@param args table
---@param settings vkchurn.Settings
---@param choices vkchurn.Choice[]
---@return string[]
local function repeating_words(args, settings, choices)
  local words = { settings.program or "vkchurn", "exec" }
  local function add(option, value)
    if value then table.move({ option, value }, 1, 2, #words + 1, words) end
  end
  for _, choice in ipairs(choices) do
    add(table.unpack(choice.words))
  end
  for _, option in ipairs { "budget", "max" } do
    for _, given in ipairs(args[option]) do
      add("--" .. option, given.text)
    end
  end
  -- One run alone has no timeout by default, so the line that repeats one of several must give it.
  local is_one_of_several = args.fail_each or settings.profiles and #settings.profiles > 1
  add("--timeout", args.timeout or is_one_of_several and DEFAULT_TIMEOUT)
  for _, option in ipairs { "leaks", "frames", "device", "time" } do
    add("--" .. option, args[option])
  end
  add("--jobs", args.stress and args.jobs)
  add("--max-memory", args.max_memory)
  add("--stray-writes", args.stray_writes)
  for _, option in ipairs { "suppress", "skip_frames", "output" } do
    for _, given in ipairs(args[option]) do
      add("--" .. option:gsub("_", "-"), given)
    end
  end
  add("--stress-run", args.stress_run and drivers.spell(args.stress_run))
  words[#words + 1] = args.keep_going and "--keep-going" or nil
  for _, flag in ipairs { "late", "dirty", "stress", "validate" } do
    words[#words + 1] = args[flag] and "--" .. flag or nil
  end
  words[#words + 1] = "--"
  return table.move(args.command, 1, #args.command, #words + 1, words)
end

---@class vkchurn.ExecCase: vkchurn.Case
---@field refusal vkchurn.RefusalPlan?

---@param args table
---@param settings vkchurn.Settings
---@param profile string?
---@param refusal vkchurn.RefusalPlan?
---@return vkchurn.ExecCase
local function make_case(args, settings, profile, refusal)
  local choices =
    { profile and { name = "profile", value = profile, label = profile, words = { "--profile", profile } } }
  local params = {}
  if refusal then
    local number, name = refusal.number, refusal.keeps_on and "fail_from" or "fail_at"
    local label = (refusal.keeps_on and "blocks from %d on refused" or "block %d refused"):format(number)
    params[name], choices[#choices + 1] =
      number, { name = name, value = number, label = label, words = { "--" .. name:gsub("_", "-"), number } }
  end
  local name = shell.join(args.command)
  return {
    entry = { file = "exec", name = name, tags = {}, index = 1, allocator = ALLOCATOR },
    choices = choices,
    profile = profile,
    params = params,
    refusal = refusal,
    words = repeating_words(args, settings, choices),
  }
end

---@param args table
---@param case vkchurn.ExecCase
---@param is_alone boolean
---@param monitors table<string, table>
---@return vkchurn.TrialSettings settings but for their `watch`
local function trial_settings(args, case, is_alone, monitors)
  return {
    name = case.entry.name,
    placed_by = ALLOCATOR,
    description = {
      frames = args.frames,
      keep_going = args.keep_going,
      suppress = args.suppress,
      skip_frames = args.skip_frames,
      stray_writes = args.stray_writes,
      late = args.late,
      dirty = args.dirty,
      table.unpack(args.command),
    },
    driver = args.stress_run and drivers.of_run(args.stress_run),
    profile = case.profile,
    budgets = args.budget,
    limits = limits.expected(args.max),
    leaks = args.leaks,
    refusal = case.refusal,
    any_status = args.fail_each and case.refusal ~= nil,
    shares_streams = is_alone,
    timeout = args.timeout or not (is_alone or args.window) and DEFAULT_TIMEOUT or nil,
    monitors = monitors,
  }
end

---@param trial vkchurn.TrialSettings
---@param watch vkchurn.SignalWatch
---@return vkchurn.TrialReply
local function run_trial(trial, watch)
  trial.watch = watch
  local reply = require "vkchurn.cli.trial"(trial)
  status.need(not reply.wrong_usage, reply.wrong_usage)
  return reply
end

---@param args table
---@param settings vkchurn.Settings
---@param case vkchurn.ExecCase
---@param notes string[] is given the search's
---@return vkchurn.TrialReply
local function run_stress(args, settings, case, notes)
  local command = { program = args.command[1], outputs = args.output, seconds = args.time or DEFAULT_SECONDS }
  function command.repeating(stress_run)
    local one_run = tables.merged(
      args,
      { stress = false, output = {}, time = false, jobs = false, stress_run = stress_run }
    )
    return shell.join(repeating_words(one_run, settings, case.choices))
  end
  local reply, own =
    require "vkchurn.cli.stress"(trial_settings(args, case, false, settings.monitors), command, settings)
  status.need(not reply.wrong_usage, reply.wrong_usage)
  local prefix = #(settings.profiles or {}) > 1 and ("note: %s: "):format(case.profile) or "note: "
  for _, note in ipairs(own) do
    notes[#notes + 1] = prefix .. note
  end
  return reply
end

---@param args table
local function check_options(args)
  local function refuse_with(chosen, others)
    for _, other in ipairs(args[chosen] and others or {}) do
      status.need(not args[other], (("give --%s or --%s, not both"):format(chosen, other):gsub("_", "-")))
    end
  end
  refuse_with("stress", { "late", "dirty", "stress_run", "fail_each", "fail_each_site", "window" })
  refuse_with("jobs", { "window" })
  refuse_with("stress_run", { "late", "dirty" })
  status.need(args.stress or not (args.output[1] or args.time), "--output and --time need --stress")
end

---With --fail-each, a plain run first counts the blocks. If that fails or has none, it stands for the others.
---@param args table
---@param settings vkchurn.Settings
---@param watch vkchurn.SignalWatch
---@return vkchurn.ExecCase[]
local function list_cases(args, settings, watch)
  local cases = {}
  for _, profile in ipairs(settings.profiles or { false }) do
    local number, plans = args.fail_at or args.fail_from, {}
    local plain = make_case(
      args,
      settings,
      profile or nil,
      number and { number = number, keeps_on = args.fail_from ~= nil }
    )
    if args.fail_each and not watch.interrupted then
      local reply = run_trial(tables.merged(trial_settings(args, plain, false, {}), { refusal = {} }), watch)
      plans = reply.status == "passed" and fail_each.plans(assert(reply.asked), args.fail_each_site) or {}
    end
    for _, plan in ipairs(plans) do
      cases[#cases + 1] = make_case(args, settings, plain.profile, plan)
    end
    cases[#cases + 1] = not plans[1] and plain or nil
  end
  return cases
end

---Takes the console's place when the program has this command's stdout.
---@return vkchurn.Reporter
local function stderr_reporter()
  local text = require "vkchurn.reporters.text"
  local last ---@type vkchurn.CaseResult? a check of the whole run, such as --baseline, follows a pass and overrules it
  local function result(made)
    last = made
  end
  local function finish(summary)
    io.stderr:write(text.indent("", table.concat(summary.notes, "\n")))
    if not last then return end
    local failure = last.failure
    local remarks = text.remarks(last)
    local verdict = failure and ("%s: %s"):format(failure.code, failure.message) or last.reason or "passed"
    if remarks and not failure then verdict = ("%s, but %s"):format(verdict, remarks) end
    io.stderr:write(text.printable(("vkchurn: %s\n"):format(verdict)))
  end
  return { result = result, finish = finish }
end

---Has workers make the runs, and gives `take` their replies in order, until it returns true.
---@param args table
---@param settings vkchurn.Settings
---@param cases vkchurn.ExecCase[]
---@param take fun(case: vkchurn.ExecCase, reply: vkchurn.TrialReply): boolean?
local function run_in_workers(args, settings, cases, take)
  local remote_trial = require "vkchurn.cli.remote_trial"
  local workers <close> = require("vkchurn.runner").open_workers(tables.merged(settings))
  local share = require("vkchurn.base.host_memory").share(math.min(workers.size, #cases))
  local tasks, started, taken, is_stopped = {}, 0, 0, false
  local function take_finished()
    while not is_stopped and tasks[taken + 1] and tasks[taken + 1].reply do
      taken = taken + 1
      local reply = remote_trial.answer(tasks[taken].reply)
      status.need(not reply.wrong_usage, reply.wrong_usage)
      tasks[taken], is_stopped = nil, take(cases[taken], reply) == true
    end
  end
  local function next_task()
    if is_stopped or started == #cases then return nil end
    started = started + 1
    local asked = { settings = trial_settings(args, cases[started], false, settings.monitors) }
    tasks[started] = remote_trial.task("vkchurn.cli.trial_worker", asked, settings.defaults, share)
    tasks[started].done = take_finished
    return tasks[started]
  end
  workers:run(next_task, function()
    return is_stopped
  end)
end

---Prints the summary of a run's memory if that run is alone, and adds it to the output that reports have.
---@param args table
---@param case vkchurn.ExecCase
---@param reply vkchurn.TrialReply
---@param is_alone boolean
local function show_summary(args, case, reply, is_alone)
  -- The runs of a search do not have this command's streams, so what one printed is shown only if it is wanted.
  if args.stress and is_alone and (args.verbose or reply.failure and reply.summary) then
    io.stdout:write(reply.output)
    io.stdout:flush()
  end
  local text = reply.summary and require("vkchurn.reporters.text").printable(reply.summary) .. "\n"
  if text and is_alone and not (args.quiet and reply.status == "passed") then
    io.stderr:write(
      ("\n== The memory of %s on %s ==\n"):format(args.command[1], case.profile or "this GPU"),
      text,
      "\n"
    )
  end
  if text and not args.fail_each then reply.output = reply.output .. text end
end

local function run(args)
  check_options(args)
  args.fail_each = args.fail_each or args.fail_each_site
  local settings = options.settings(args, {})
  reports.add_settings(args, settings)
  require("vkchurn.device").defaults = settings.defaults
  local watch <close> = require("vkchurn.base.signals").watch()
  local cases = list_cases(args, settings, watch)
  local is_alone = #cases == 1 and not args.fail_each and not args.tap
  local reporters = reports.reporters(args, settings, is_alone and stderr_reporter() or nil)

  local program = require("luv").fs_stat(args.command[1]) and args.command[1] or nil
  local plan = {
    total = #cases,
    files = { program },
    notes = {},
    checks = { args.fail_each and { name = "--fail-each", unseen = NOTHING_REFUSED } or nil },
  }
  local summary = require("vkchurn.runner").report(plan, settings, reporters, function(deliver)
    local groups = fail_each.groups()
    local function take(case, reply)
      show_summary(args, case, reply, is_alone)
      if args.fail_each and case.refusal and reply.status ~= "skipped" then
        plan.checks[1].ran = true
        -- That a block was refused is no news here, and a run that ends early is bound to leave suppressions unused.
        for _, check in ipairs(reply.checks or {}) do
          if check.name == "races" or check.name == "profile" then check.remark = nil end
        end
        -- In this run, a call stack's first block may have had another number than in the plain one.
        local refused = reply.asked and reply.asked.refused
        if refused then case = make_case(args, settings, case.profile, { number = refused.number }) end
        if reply.failure then groups:add(reply.failure, case) end
      end
      return deliver(case, reply) and args.fail_fast or reply.stop or reply.no_device ~= nil
    end
    if (args.jobs or 1) > 1 and #cases > 1 and not args.stress and not watch.interrupted then
      run_in_workers(args, settings, cases, take)
    else
      for _, case in ipairs(cases) do
        if watch:poll() then break end
        local reply = args.stress and run_stress(args, settings, case, plan.notes)
          or run_trial(trial_settings(args, case, is_alone, settings.monitors), watch)
        if take(case, reply) then break end
      end
    end
    tables.append(plan.notes, groups:summary())
    return watch.interrupted
  end)
  return summary.interrupted and status.interrupted or summary.failed > 0 and status.failed or status.passed
end

---@type vkchurn.Subcommand
return {
  summary = "Run a Vulkan program as if on another card's memory.",
  examples = {
    "vkchurn exec --profile amd-bar -- ./game --level 3",
    "vkchurn exec --profile steam-deck --budget vram=512MiB --record game.lua -- ./game",
    "vkchurn exec --profile all --max vram.reserved=3GiB --junit results.xml -- ./game --benchmark",
    "vkchurn exec --stress --report stress.html -- ./game --frames 100 --fixed-step",
    "vkchurn exec --fail-each-site --jobs 4 -- ./game --quit-after-load",
  },
  configure = configure,
  run = run,
}
