-- The parent's side of --report, --trace and --window: writes the files from what the workers captured.
local figures = require "vkchurn.scenario.figures"
local json = require "vkchurn.base.json"
local output = require "vkchurn.base.output"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"

-- A report holds this much of what a scenario printed: the end of it.
local MAX_OUTPUT <const> = 16 * 1024

---Only the text that was typed tells whether 1024 is a size or a count.
---@param case vkchurn.Case
---@return table<string, { value: vkchurn.ParamValue, text: string }>
local function settings_of(case)
  local settings = {}
  for _, choice in ipairs(case.choices) do
    settings[choice.name] = choice.is_param and { value = choice.value, text = choice.text } or nil
  end
  return json.object(settings)
end

---The details of a check, and the list in the fault of a run that kept going, repeat what `programs` has.
---@param result vkchurn.CaseResult
---@return vkchurn.Check[] checks
---@return table? failure
local function without_repeats(result)
  local checks, failure = {}, result.failure
  for i, check in ipairs(result.checks or {}) do
    checks[i] = { name = check.name, ran = check.ran, remark = check.remark }
  end
  if not (failure and failure.fault and failure.fault.faults) then return checks, failure end
  return checks, tables.merged(failure, { fault = { kept_going = true } })
end

---@param result vkchurn.CaseResult
---@param monitored vkchurn.Monitored
---@return vkchurn.ReportEntry
local function entry_of(result, monitored)
  local printed = result.output or ""
  local checks, failure = without_repeats(result)
  local is_program = result.case.words ~= nil
  return {
    -- A program's folder would fill a phone's screen, and is the same in each entry.
    label = is_program and result.label:gsub("^[^%s']*/", "") or result.label,
    name = result.name,
    status = result.status,
    is_program = is_program or nil,
    file = not is_program and result.file or nil,
    line = result.line,
    profile = result.profile,
    allocator = result.allocator,
    device_allocator = monitored.allocator,
    settings = settings_of(result.case),
    figures = figures.are_final(result) and json.object(figures.of(result)) or nil,
    seed = not is_program and tostring(result.seed) or nil,
    command = result.command,
    reason = result.reason,
    failure = failure,
    checks = checks,
    refusal = monitored.refusal,
    programs = monitored.programs,
    expected = monitored.expected,
    images = monitored.images,
    other_devices = monitored.other_devices,
    defragmented = monitored.defragmented,
    output = #printed > MAX_OUTPUT and "…" .. printed:sub(-MAX_OUTPUT) or printed,
  }
end

---@param settings vkchurn.ViewSettings
---@param monitor_name string the key of what the monitor has captured, in each result
---@return vkchurn.Reporter
return function(settings, monitor_name)
  local report = settings.report and require("vkchurn.views.report").new "Runs"
  local trace = settings.trace and require "vkchurn.views.trace"
  local trace_file, traced, defragmented = nil, 0, false
  local reporter = {}

  if settings.window then
    local ok, problem = require("vkchurn.views.window").check()
    status.need(ok, "--window: " .. tostring(problem))
  end

  -- Opened with the first result, so that a run which never starts leaves no draft behind.
  local function add_to_trace(text)
    local head = trace_file and "" or assert(trace).HEAD
    trace_file = trace_file or output.open(settings.trace)
    trace_file:write(head, text)
  end

  function reporter.result(result)
    local monitored = result.monitored[monitor_name] or {}
    defragmented = defragmented or monitored.defragmented
    if report then report:add(entry_of(result, monitored), monitored.report) end
    if trace and monitored.trace then
      traced = traced + 1
      add_to_trace(trace.run(traced, result.label, monitored.allocator, monitored.trace))
    end
  end

  function reporter.finish(summary)
    local lines = { defragmented and require("vkchurn.views.window").DEFRAGMENTED or nil }
    if report then
      local file <close> = output.open(settings.report)
      for _, part in ipairs(report:render(summary)) do
        file:write(part)
      end
      file:commit()
      lines[#lines + 1] = "Report: " .. settings.report
    end
    if trace then
      add_to_trace(trace.TAIL)
      assert(trace_file):commit()
      lines[#lines + 1] = ("Trace: %s (open it in Perfetto)"):format(settings.trace)
    end
    return lines[1] and table.concat(lines, "\n")
  end

  return reporter
end
