-- Reads vk.xml, Vulkan's registry.
local command = require "tests.support.command"
local lom = require "lxp.lom"

local registry = {}

local function children(node, tag)
  local found = {}
  for _, child in ipairs(node) do
    if child.tag == tag then found[#found + 1] = child end
  end
  return found
end

local function child(node, tag)
  return children(node, tag)[1]
end

local function text_of(node, tag)
  return child(node, tag) and child(node, tag)[1]
end

local function is_memory_index(name)
  return name:find "emoryTypeBits$" or name:find "emoryTypeIndex$" or name:find "[hH]eapIndex$"
end

-- What vkchurn cannot meet: extensions for other systems, and Vulkan SC.
local function names_for_other_systems(root)
  local names = {}
  for _, extension in ipairs(child(root, "extensions")) do
    local attributes = extension.attr
    local platform = attributes and attributes.platform
    local is_on_linux = not platform
      or platform == "provisional"
      or platform:find "^x"
      or platform == "wayland"
    if attributes and not (is_on_linux and (attributes.supported .. ","):find "vulkan,") then
      for _, required in ipairs(children(extension, "require")) do
        for _, item in ipairs(required) do
          if item.tag == "command" or item.tag == "type" then names[item.attr.name] = true end
        end
      end
    end
  end
  return names
end

-- For each type, its members or parameters, with the structures that may extend it.
local function parts_of_types(root, left_out)
  local parts = setmetatable({}, {
    __index = function(self, name)
      self[name] = {}
      return self[name]
    end,
  })
  for _, node in ipairs(children(child(root, "types"), "type")) do
    local name = node.attr.name or text_of(child(node, "proto") or node, "name")
    for _, part in ipairs(node) do
      if part.tag == "member" or part.tag == "param" then
        table.insert(parts[name], { name = text_of(part, "name"), type = text_of(part, "type") })
      end
    end
    if node.attr.alias then table.insert(parts[name], { name = "", type = node.attr.alias }) end
    for extended in (not left_out[name] and node.attr.structextends or ""):gmatch "%w+" do
      table.insert(parts[extended], { name = "", type = name })
    end
  end
  return parts
end

local function holds_index(parts, part, seen)
  if is_memory_index(part.name) then return true end
  if seen[part.type] then return false end
  seen[part.type] = true
  for _, inner in ipairs(parts[part.type]) do
    if holds_index(parts, inner, seen) then return true end
  end
  return false
end

-- The commands that take or give a memory type's or a heap's index, or memoryTypeBits: in a parameter, a structure, a
-- pNext chain or a callback. Each is { name, on_device }, and they are sorted by name.
function registry.commands_with_memory_indices(path)
  local root = assert(lom.parse(command.read(path)))
  local left_out = names_for_other_systems(root)
  local parts, nodes, found = parts_of_types(root, left_out), {}, {}
  for _, node in ipairs(children(child(root, "commands"), "command")) do
    nodes[node.attr.name or text_of(child(node, "proto"), "name")] = node
  end
  for name, node in pairs(nodes) do
    local parameters, seen = children(nodes[node.attr.alias] or node, "param"), {}
    for _, parameter in ipairs(left_out[name] and {} or parameters) do
      if
        holds_index(parts, { name = text_of(parameter, "name"), type = text_of(parameter, "type") }, seen)
      then
        local first = text_of(parameters[1], "type")
        found[#found + 1] = { name = name, on_device = first ~= "VkPhysicalDevice" and first ~= "VkInstance" }
        break
      end
    end
  end
  table.sort(found, function(a, b)
    return a.name < b.name
  end)
  return found
end

return registry
