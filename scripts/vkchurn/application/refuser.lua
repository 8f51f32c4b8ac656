-- Refuses a program's blocks on purpose, for --fail-at and its kin, and notes where the program asks for them.
local core = require "vkchurn.core"

---What to refuse. With neither a number nor a stack, the run only counts the blocks.
---@class vkchurn.RefusalPlan
---@field number integer? of the block, from 1
---@field keeps_on boolean? every later block is refused too
---@field stack integer? the first block that is asked for from this call stack, whatever its number is in this run

---@class vkchurn.AskingStack
---@field hash integer? nil if the stack is not known, as under Wine. Each such block counts as a stack of its own
---@field site string? the nearest caller that is the program's own
---@field number integer the block's

---@class vkchurn.AskedBlocks
---@field count integer up to the first that was refused on purpose
---@field firsts vkchurn.AskingStack[] the first request from each call stack, in order, if the run only counts
---@field refused vkchurn.AskingStack? the first that was refused on purpose

---It watches a program whose driver `tells_stacks`.
---@class vkchurn.Refuser: vkchurn.ApplicationWatcher
---@field finish fun(): vkchurn.AskedBlocks

---@param dev vkchurn.Device
---@param plan vkchurn.RefusalPlan
---@return vkchurn.Refuser
return function(dev, plan)
  local refuser, seen = {}, {}
  local asked = { count = 0, firsts = {} } ---@type vkchurn.AskedBlocks
  local latest ---@type vkchurn.AskingStack?
  -- The ledger knows which requests count, so blocks are numbered by its countdown, even one that never ends.
  local countdown = not plan.stack and plan.number or math.maxinteger
  dev:fail_next(countdown)

  function refuser.stack(stack)
    stack.number, latest = countdown - core.pending_refusal(dev) + 1, stack
    local is_planned_stack = not asked.refused and plan.stack and stack.hash == plan.stack
    if is_planned_stack or asked.refused and plan.keeps_on then dev:fail_next(1) end
    if not (plan.number or seen[stack.hash]) then
      asked.firsts[#asked.firsts + 1], seen[stack.hash or stack] = stack, true
    end
  end

  function refuser.refused()
    if core.pending_refusal(dev) == 0 then asked.refused = asked.refused or latest end
  end

  function refuser.finish()
    asked.count = asked.refused and asked.refused.number or countdown - core.pending_refusal(dev)
    dev:fail_next(0)
    return asked
  end

  return refuser
end
