-- The layer over a driver with a discrete GPU's rules, which aborts if the layer breaks one.
local churn = require "vkchurn"
local command = require "tests.support.command"
local registry = require "tests.vulkan14.registry"

local folder = command.build .. "/tests/vulkan14/"
local manifest =
  '{ "file_format_version": "1.0.0", "ICD": { "library_path": "%spicky_driver.so", "api_version": "1.4.0" } }'
local driver = command.scratch { ["picky.json"] = manifest:format(folder) } .. "/picky.json"

local function output_on(dev, ...)
  local app = dev:launch { env = { VK_DRIVER_FILES = driver }, folder .. "on_picky_driver", ... }
  assert.equal(0, app:wait(), app:output())
  return app:output()
end

local function output_of(profile, ...)
  local dev <close> = churn.open { profile = profile }
  return output_on(dev, ...)
end

describe("a resource that the driver keeps out of the usual types", function()
  it("gets repeats of the mappable types, and a stand-in in the others", function()
    assert.equal("1:1 5:6 6:14 7:7 ", output_of("nvidia-rebar", "descriptor_buffers"))
    assert.equal("4:7 5:11 ", output_of("mali", "descriptor_buffers"))
  end)

  it("has a stand-in that is exportable and zeroed like its block", function()
    assert.equal("driver: image in type 0, export 1, flags 8\n", output_of("mali", "stand_in"))
  end)

  it("has its own status if its stand-in is refused, and the next bind is still made", function()
    local dev <close> = churn.open { profile = "mali" }
    assert.equal(
      "driver: image in type 0, export 0, flags 0\ncall -2, binds -2 0\n",
      output_on(dev, "statuses")
    )
    assert.equal(1, dev:stats().allocations)
  end)
end)

describe("an image with a DRM format modifier", function()
  it("may share a page with a buffer only if that is the linear one", function()
    assert.matches("^driver: image", output_of("nvidia-bar", "linear_modifier"))
    local raised = churn.expect_fault("bad_placement", function()
      output_of("nvidia-bar", "tiled_modifier")
    end)
    assert.equal("granularity", raised.cause)
  end)
end)

describe("a sparse image with mip tails", function()
  it("has them followed apart from each other and from its metadata, also in a stand-in", function()
    for _, profile in ipairs { "mali", "amd-bar" } do
      local dev <close> = churn.open { profile = profile }
      assert.equal("", output_on(dev, "mip_tails"))
      assert.same({ 256, 512, 768 }, require("vkchurn.base.tables").pluck(dev:snapshot()[1].ranges, "offset"))
    end
  end)

  it("gets a note only if its tiles are also bound by opaque offsets", function()
    for name, has_note in pairs { mip_tails = false, tiles_and_opaque_offsets = true } do
      local result = command.run {
        "exec",
        "--profile=mali",
        "--",
        "env",
        "VK_DRIVER_FILES=" .. driver,
        folder .. "on_picky_driver",
        name,
      }
      assert.same(
        { 0, has_note },
        { result.status, result.output:find "not checked for freed memory" ~= nil },
        result.output
      )
    end
  end)

  for name, message in pairs {
    tile_in_mip_tail = "its mip tail starts at mip 1",
    between_mip_tails = "one or more of its 4096 bytes",
    metadata_outside_its_tail = "not within the mip tail of its metadata",
  } do
    it("fails for " .. name, function()
      local raised = churn.expect_fault("bad_placement", function()
        output_of("mali", name)
      end)
      assert.matches(message, raised.message)
    end)
  end
end)

describe("the layer translates", function()
  it("the commitment of memory that is not really lazy", function()
    assert.equal("0", output_of("mali", "commitment"))
  end)

  -- The profile's heaps are video memory, the host's and a BAR. The driver's are the host's and video memory,
  -- and all mapped memory is really the host's.
  it("the heap of a question about peer memory", function()
    assert.equal("1 0 0 ", output_of("nvidia-bar", "peers"))
  end)

  it("the heaps of memory reports, for blocks and for the driver's own memory", function()
    assert.equal("heap 0, heap 1, heap 2, heap 0, ", output_of("nvidia-bar", "reports"))
  end)

  it("a query that is newer than its headers", function()
    assert.equal("bits 6\n", output_of("nvidia-bar", "tensor"))
  end)

  it("every command in vk.xml that deals in memory types or heaps", function()
    local commands = registry.commands_with_memory_indices(assert(os.getenv "VK_XML"))
    local on_device, others = {}, {}
    for _, each in ipairs(commands) do
      table.insert(each.on_device and on_device or others, each.name)
    end
    assert.is_true(#on_device >= 20, table.concat(on_device, " "))
    -- The first name shows that a command which the layer passes by is noticed.
    assert.equal(
      "vkCreateSampler\n",
      output_of("mali", "unhooked", "vkCreateSampler", table.unpack(on_device))
    )
    -- The loader has its own entry to each of these, so other tests show that they are translated.
    assert.same({
      "vkCreateDevice",
      "vkGetPhysicalDeviceMemoryProperties",
      "vkGetPhysicalDeviceMemoryProperties2",
      "vkGetPhysicalDeviceMemoryProperties2KHR",
    }, others)
  end)
end)
