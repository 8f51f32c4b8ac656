-- The environment in which the Vulkan loader gives a program vkchurn's layer. Nothing is installed for it.
local fault = require "vkchurn.base.fault"
local uv = require "luv"

local environment = {}

local LAYER, VALIDATION_LAYER = "VK_LAYER_VKCHURN_memory", "VK_LAYER_KHRONOS_validation"

-- What the loader searches when XDG_DATA_DIRS is not set.
local DEFAULT_DATA_FOLDERS = "/usr/local/share:/usr/share"

---@return string folder that holds the layer, the supervisor, and vulkan/explicit_layer.d/ with the layer's manifest
function environment.folder()
  local library = package.searchpath("vkchurn.layer", package.cpath)
  if not library then
    fault.raise("unsupported", "this copy of vkchurn lacks its Vulkan layer, vkchurn/layer.so")
  end
  local folder = assert(uv.fs_realpath(library --[[@as string]])):match "^(.*)/"
  if folder:find ":" then
    fault.raise(
      "unsupported",
      ("the Vulkan loader cannot search %s, as it has a colon: move vkchurn"):format(folder)
    )
  end
  return folder
end

---@param ... string? lists with colons
---@return string
local function joined(...)
  local lists = {}
  for i = 1, select("#", ...) do
    local list = select(i, ...)
    lists[#lists + 1] = list ~= "" and list or nil
  end
  return table.concat(lists, ":")
end

---The portable folder puts its own libraries first, and a program must not be given those.
---@param variables table<string, string?>
local function remove_bundled_libraries(variables)
  local bundled, path = variables.VKCHURN_BUNDLED_LIBRARIES, variables.LD_LIBRARY_PATH or ""
  if not bundled or path:sub(1, #bundled) ~= bundled then return end
  local rest = path:sub(#bundled + 2)
  variables.VKCHURN_BUNDLED_LIBRARIES, variables.LD_LIBRARY_PATH = nil, rest ~= "" and rest or nil
end

---@param changes table<string, string|number|false>[] to this process's variables, in order; false unsets one
---@param validate boolean? puts the validation layer between the program and vkchurn's
---@return string[] assignments as `uv.spawn` takes them
function environment.with_layer(changes, validate)
  local variables, folder = uv.os_environ(), environment.folder()
  remove_bundled_libraries(variables)
  for _, each in ipairs(changes) do
    for name, value in pairs(each) do
      variables[name] = value and tostring(value) or nil
    end
  end

  -- Some loaders stack layers in the order of this list, and some in the order in which they find them. So vkchurn's
  -- comes after the validation layer in both. VK_LAYER_PATH, if it is set, replaces every other place to search.
  variables.VK_INSTANCE_LAYERS =
    joined(validate and VALIDATION_LAYER or nil, LAYER, variables.VK_INSTANCE_LAYERS)
  if variables.VK_LAYER_PATH then
    variables.VK_LAYER_PATH = joined(variables.VK_LAYER_PATH, folder .. "/vulkan/explicit_layer.d")
  else
    local given = variables.XDG_DATA_DIRS
    variables.XDG_DATA_DIRS = joined(given ~= "" and given or DEFAULT_DATA_FOLDERS, folder)
  end

  -- After a crash, Wine would start its debugger, which waits for a click. A user's override comes later, and wins.
  variables.WINEDLLOVERRIDES = "winedbg.exe=d;" .. (variables.WINEDLLOVERRIDES or "")
  -- Some crashes show only as Wine's errors, which the usual WINEDEBUG=-all would hide.
  if (variables.WINEDEBUG or "") ~= "" then
    variables.WINEDEBUG = variables.WINEDEBUG .. ",err+seh,err+virtual"
  end

  local assignments = {}
  for name, value in pairs(variables) do
    assignments[#assignments + 1] = name .. "=" .. value
  end
  table.sort(assignments)
  return assignments
end

return environment
