-- A runner's monitor that notes what a recording must repeat: locations, fence values and faults.
local churn = require "vkchurn"
local core = require "vkchurn.core"
local seam = require "vkchurn.device.seam"

local PLACED = { allocation = true, buffer = true, texture = true, heap = true }
local COUNTED = {
  submit = true,
  begin_pass = true,
  end_pass = true,
  step = true,
  completed = true,
  push = true,
  checksum = true,
}

local function layout(dev)
  local words = {}
  for _, block in ipairs(dev:snapshot()) do
    words[#words + 1] = ("\nblock %d, type %d, %d:"):format(block.id, block.memory_type, block.size)
    for _, range in ipairs(block.ranges) do
      words[#words + 1] = ("%d+%d"):format(range.offset, range.size)
    end
  end
  return table.concat(words, " ")
end

-- Without its line numbers, so that faults still blame the script.
local wrapper = load(string.dump(function(after, method, call)
  return function(...)
    return after(method, pcall(call, ...))
  end
end, true))

local function monitor()
  local notes, quiet = {}, false
  rawset(_G, "print", function() end)
  local function after(method, ok, ...)
    local result = ...
    if not ok then
      notes[#notes + 1] = not quiet and ("%s raised %s %s"):format(method, result.code, result.cause) or nil
      error(result, 0)
    elseif method ~= "requirements" and type(result) == "userdata" and PLACED[core.type(result)] then
      local at = result:location()
      notes[#notes + 1] = ("%s at %d:%d+%d"):format(method, at.block, at.offset, at.size)
    elseif COUNTED[method] then
      notes[#notes + 1] = ("%s gave %s"):format(method, result)
    end
    return ...
  end
  seam.add_hook("tools", function(call, method, _, name)
    -- The recorder asks for requirements by itself.
    if method.unrecorded or name == "requirements" then return nil end
    return wrapper(after, name, call)
  end)
  return {
    finish = function(dev)
      quiet = true
      local open, text = pcall(layout, dev)
      notes[#notes + 1] = open and ("frame %d, layout %d"):format(dev.frame, churn.checksum(text)) or "closed"
      return table.concat(notes, "\n")
    end,
  }
end

return { monitor = monitor }
