-- The objects that an episode has made on one device, by type, and a few that it has released.
local core = require "vkchurn.core"

-- How many objects of a type are kept. More would only slow down the calls that visit every object.
local MAX_OBJECTS =
  { buffer = 14, allocation = 14, texture = 6, commands = 2, job = 1, move = 1, ring = 3, pool = 2, heap = 2 }
local MAX_OF_OTHER_TYPES = 4

local World = {}
World.__index = World

function World.new(dev, rng)
  local world = setmetatable({ dev = dev, rng = rng, ended = {}, blocks = { 1 }, of_type = {} }, World)
  for type_name in pairs(core.types) do
    world.of_type[type_name] = {}
  end
  world.has_sparse = dev:info().sparse
  world.sparse_share = world.has_sparse and rng:pick { 0.1, 0.4, 0.8 } or 0.01
  world.of_type.device = { dev }
  world.of_type.queue = { dev.graphics, dev.compute, dev.transfer }
  return world
end

function World:pick(type_name)
  local objects = self.of_type[type_name]
  return objects[1] and self.rng:pick(objects)
end

function World:forget(object)
  local type_name = core.type(object)
  if type_name == "device" or type_name == "queue" then return end
  local objects = self.of_type[type_name]
  for i, each in ipairs(objects) do
    if each == object then
      self.ended[#self.ended < 16 and #self.ended + 1 or self.rng:int(1, 16)] = table.remove(objects, i)
      return
    end
  end
end

function World:add(object)
  local type_name = core.type(object)
  local objects = self.of_type[type_name]
  for _, each in ipairs(objects) do
    if each == object then return end
  end
  objects[#objects + 1] = object
  if #objects <= (MAX_OBJECTS[type_name] or MAX_OF_OTHER_TYPES) then return end
  local evicted = objects[self.rng:int(1, #objects - 1)]
  self:forget(evicted)
  if core.types[type_name].retire then pcall(evicted.retire, evicted) end
end

return World
