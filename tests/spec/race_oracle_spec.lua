-- Random programs from tests/race_oracle/, whose model says which of them have a race.
local Trials = require "tests.race_oracle.trials"

local function assert_agreed(problem)
  assert(not problem, problem)
end

local function try_each_mistake(trials, first_seed, seeds)
  for _, mistake in ipairs(trials:mistakes()) do
    for seed = first_seed, first_seed + seeds - 1 do
      assert_agreed(trials:mistaken(seed, mistake))
    end
    assert.equal(seeds, trials.tally["caught: " .. mistake.name])
  end
end

describe("random legal programs pass, and read the same bytes as they do alone", function()
  for i, profile in ipairs { "mali", "adreno", false } do
    it("on " .. (profile or "the device's own memory"), function()
      local trials = Trials.new { profile = profile }
      assert_agreed(trials:legal(100 * i, 15))
      assert.is_true(trials.tally["step: start_thread"] > 0 and trials.tally["bytes compared"] > 1e6)
    end)

    it("on threads that share " .. (profile or "the device") .. " #long", function()
      assert_agreed(Trials.new({ profile = profile }):legal(1000 * i, 16, true))
    end)
  end

  it("on three queues of a late driver", function()
    local trials = Trials.new { profile = "mali", three_queues = true, late = true }
    assert_agreed(trials:legal(6000, 10))
    assert_agreed(trials:legal(7000, 4, true))
  end)

  it("on three queues #long", function()
    local trials = Trials.new { profile = "mali", three_queues = true }
    assert.equal(3, trials.device.queues)
    assert_agreed(trials:legal(5000, 100))
  end)
end)

describe("a random program with one mistake gets its fault", function()
  it("for each code", function()
    local trials, tried = Trials.new { profile = "mali" }, {}
    for _, mistake in ipairs(trials:mistakes()) do
      if not tried[mistake.code] then assert_agreed(trials:mistaken(1, mistake)) end
      tried[mistake.code] = true
    end
    assert.same({ host_hazard = true, in_use = true, missing_flush = true, missing_invalidate = true }, tried)
  end)

  it("on one queue #long", function()
    try_each_mistake(Trials.new { profile = "mali" }, 10, 2)
  end)

  it("on three queues #long", function()
    try_each_mistake(Trials.new { profile = "adreno", three_queues = true }, 100, 2)
  end)
end)
