-- Heaps: storage that the script lays out itself.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

local function align_up(offset, alignment)
  return (offset + alignment - 1) // alignment * alignment
end

local function refused(code, dev, description)
  churn.expect_fault(code, function()
    return description.width and dev:texture(description) or dev:buffer(description)
  end)
end

churn.scenario("resources are placed by their requirements", function(dev)
  local heap, offset = dev:heap { size = 4 * MiB }, 0
  for i, description in ipairs {
    { size = 1000, usage = { "uniform" } },
    { width = 100, height = 60, mips = 3, format = "r8g8b8a8_unorm", usage = { "sampled" } },
    { size = 70 * KiB, usage = { "vertex" } },
  } do
    -- A buffer and a texture must not share a page of the granularity, which is at most 128 KiB.
    local size, alignment = dev:requirements(description)
    description.heap, description.offset = heap, align_up(offset, math.max(alignment, 128 * KiB))
    local resource = description.width and dev:texture(description) or dev:buffer(description)
    assert(resource:location().offset == heap:location().offset + description.offset)
    resource:fill(i)
    offset = description.offset + size
  end
  assert(dev:stats().used == 4 * MiB, "only the heap counts")
  assert(dev:defragment({ strategy = "all" }):run().moves == 0, "what is placed never moves")
  assert(dev:verify() == 3)
end)

churn.scenario("a wrong placement is refused", function(dev)
  local heap, usage = dev:heap { size = MiB }, { "uniform" }
  dev:buffer { size = 8 * KiB, usage = usage, heap = heap, offset = 0 }
  refused("overlap", dev, { size = KiB, usage = usage, heap = heap, offset = 4 * KiB })
  refused("misaligned", dev, { size = KiB, usage = usage, heap = heap, offset = 16 * KiB + 1 })
  refused("out_of_bounds", dev, { size = 8 * KiB, usage = usage, heap = heap, offset = MiB - 4 * KiB })
  refused(
    "residency_mismatch",
    dev,
    { size = KiB, usage = usage, heap = heap, offset = 16 * KiB, residency = "upload" }
  )

  local mapped = dev:heap { size = MiB, residency = "upload" }
  refused(
    "residency_mismatch",
    dev,
    { width = 4, height = 4, format = "r8_unorm", usage = { "sampled" }, heap = mapped, offset = 0 }
  )
end)

local LARGE_PAGES = { profile = { granularity = 128 * KiB } }

churn.scenario("a buffer and a texture may not share a page", LARGE_PAGES, function(dev)
  local heap = dev:heap { size = MiB }
  local texture = { width = 4, height = 4, format = "r8_unorm", usage = { "sampled" }, heap = heap }
  dev:buffer { size = KiB, usage = { "uniform" }, heap = heap, offset = 0 }
  dev:buffer { size = KiB, usage = { "uniform" }, heap = heap, offset = 383 * KiB }
  for _, offset in ipairs { 64 * KiB, 256 * KiB } do -- after one buffer, and before the other
    texture.offset = offset
    refused("misaligned", dev, texture)
  end
  texture.offset = 128 * KiB
  dev:texture(texture)
end)

churn.scenario("a range is free again only once the GPU is done with it", function(dev)
  local heap = dev:heap { size = 64 * KiB }
  local description = { size = KiB, usage = { "storage" }, heap = heap, offset = 0 }
  local first = dev:buffer(description)
  local done = dev.graphics:commands():fill(first, 1):submit()
  first:retire()
  refused("overlap", dev, description)

  dev.graphics:wait(done)
  local second = dev:buffer(description)
  churn.expect_fault("in_use", function()
    heap:release()
  end)
  second:release()
  heap:release()
  assert(dev:stats().used == 0)
end)
