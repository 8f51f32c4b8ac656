-- vkchurn explain
local status = require "vkchurn.cli.status"

-- The ways in which a run fails without a call raising a fault.
local ENDINGS = {
  error = "The scenario raised a Lua error, such as a failed assert.",
  load = "The file does not parse, or raised an error before its first scenario.",
  expect = "The scenario did not raise the fault that its `expect` option names.",
  leak = 'Under leaks = "fail" or --leaks fail, objects, blocks or unsubmitted lists were left at the end.',
  regression = "The run needed more memory or moves than in --baseline, by more than --tolerance.",
  timeout = "The run took longer than --timeout.",
  exit = "The scenario called os.exit, or the application exited with a status other than 0.",
}

---@param args { code: string? }
---@return integer
local function run(args)
  if ENDINGS[args.code] then
    status.say(("%s: %s"):format(args.code, ENDINGS[args.code]))
    return status.passed
  end
  local codes, faults = require("vkchurn.fault").codes, require "vkchurn.faults"
  for _, code in ipairs(codes) do
    if not args.code then
      status.say(("%-20s %s"):format(code, faults.explain(code).summary))
    elseif code == args.code then
      local found = faults.explain(code)
      status.write(("%s: %s\n\n%s\n\n%s"):format(code, found.summary, found.rule, found.example))
      return status.passed
    end
  end
  if args.code then
    status.stop(
      status.usage,
      ("no fault has the code '%s'. The codes are: %s"):format(args.code, table.concat(codes, ", "))
    )
  end
  status.say "\n'vkchurn explain CODE' gives the rule, with a wrong and a right example."
  return status.passed
end

---@type vkchurn.Subcommand
return {
  summary = "Show the rule behind a fault, with a wrong and a right example.",
  examples = { "vkchurn explain queue_hazard", "vkchurn explain" },
  configure = function(command)
    command:argument("code", "A fault's code. Without one, lists them all."):argname("CODE"):args "?"
  end,
  run = run,
}
