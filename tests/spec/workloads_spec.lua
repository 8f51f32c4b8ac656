local churn = require "vkchurn"
local workloads = require "vkchurn.workloads"

-- Runs a workload on bare allocations, and returns its survivors' places and the live count in each frame.
local function play(name, options, seed)
  local dev, counts, places = churn.open(), {}, {}
  function options.create(size)
    return dev:allocate { size = size }
  end
  function options.each_frame(frame)
    counts[frame] = #dev:leaks()
  end
  for i, survivor in ipairs(workloads[name](dev, churn.rng(seed or 1), options)) do
    places[i] = survivor:location()
  end
  dev:close()
  return places, counts
end

describe("workloads", function()
  for name, case in pairs {
    random_lifetimes = { { frames = 5, per_frame = 2, lifetime = { 3, 3 } }, { 2, 4, 6, 6, 6 } },
    streaming_cells = {
      { frames = 5, every = 2, per_cell = 9, lifetime = { 3, 3 }, shared = 0 },
      { 9, 9, 18, 9, 18 },
    },
    level_loads = { { frames = 5, every = 2, per_level = 16, keep = 0.25 }, { 16, 4, 20, 5, 21 } },
    small_buffers = { { frames = 3, count = 50, per_frame = 20 }, { 50, 50, 50 } },
  } do
    it(name .. " follows its pattern, the same for the same seed", function()
      local places, counts = play(name, case[1])
      assert.same(case[2], counts)
      assert.equal(counts[#counts], #places)
      assert.same(places, (play(name, case[1])))
      assert.not_same(places, (play(name, case[1], 2)))
    end)

    it(name .. " leaves real buffers among holes by default", function()
      churn.scenario(name, function(dev, rng)
        workloads[name](dev, rng)[1]:fill(1)
        assert.is_true(dev:stats().fragmentation > 0)
      end)
    end)
  end

  it("refuses wrong options by name", function()
    for message, options in pairs {
      ["frame: unknown key %(valid: create, each_frame, every, frames"] = { frame = 1 },
      ["size: expected { lowest, highest }"] = { size = { 9, 1 } },
      ["keep: expected a share"] = { keep = 25 },
      ["every: expected a whole number"] = { every = 0 },
    } do
      local fault = churn.expect_fault("invalid_argument", function()
        play("level_loads", options)
      end)
      assert.matches(message, fault.message)
    end
  end)
end)
