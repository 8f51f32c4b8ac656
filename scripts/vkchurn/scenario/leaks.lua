-- `leaks = "fail"`: the failure that lists what a scenario never released.
local leaks = {}

local MAX_PLACES_LISTED = 20

---@param leak vkchurn.Leak
---@return string
local function place_of(leak)
  local name = leak.name and (" '%s'"):format(leak.name) or ""
  local remark = leak.kind == "list" and ", never submitted" or ""
  local place = leak.file and ("%s:%d: "):format(leak.file, leak.line) or ""
  return place .. leak.kind .. name .. remark
end

---@param found vkchurn.Leak[] what was live when each device closed, or the scenario ended
---@param before vkchurn.Leak[] what was live before the scenario, on devices that it shares
---@return vkchurn.Failure?
function leaks.failure(found, before)
  local excused = {}
  for _, leak in ipairs(before) do
    excused[place_of(leak)] = (excused[place_of(leak)] or 0) + 1
  end
  local places, counts, total, first = {}, {}, 0, nil
  for _, leak in ipairs(found) do
    local place = place_of(leak)
    if (excused[place] or 0) > 0 then
      excused[place] = excused[place] - 1
    else
      places[#places + 1] = not counts[place] and place or nil
      counts[place], total, first = (counts[place] or 0) + 1, total + 1, first or leak
    end
  end
  if not first then return nil end

  local lines = { ("%d %s never released:"):format(total, total == 1 and "object was" or "objects were") }
  for i = 1, math.min(#places, MAX_PLACES_LISTED) do
    local count = counts[places[i]]
    lines[i + 1] = "  " .. places[i] .. (count > 1 and (" (%d times)"):format(count) or "")
  end
  lines[#lines + 1] = #places > MAX_PLACES_LISTED and ("  and %d more"):format(#places - MAX_PLACES_LISTED)
    or nil
  return { code = "leak", message = table.concat(lines, "\n"), file = first.file, line = first.line }
end

return leaks
