-- vkchurn explain
local status = require "vkchurn.base.status"

---@param args { code: string? }
---@return integer
local function run(args)
  for _, ending in ipairs(require "vkchurn.faults.endings") do
    if ending.code == args.code then
      status.say(("%s: %s"):format(ending.code, ending.meaning))
      return status.passed
    end
  end
  local codes, faults = require("vkchurn.base.fault").codes, require "vkchurn.faults"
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
