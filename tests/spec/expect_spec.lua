local churn = require "vkchurn"

describe("dev:expect", function()
  local dev
  before_each(function()
    dev = churn.open { profile = "nvidia-bar" }
  end)
  after_each(function()
    dev:close()
  end)

  local function grow(frames, residency)
    for _ in dev:frames(frames) do
      dev:allocate { size = 1024, residency = residency }
    end
  end

  it("fails in the first frame that ends past a limit, the last one too", function()
    dev:expect { allocations = { min = 1, max = 4 }, fragmentation = { max = 0.5 } }
    local fault = churn.expect_fault("expectation", function()
      grow(5)
    end)
    assert.same({ "allocations", 5, 4, 5 }, { fault.cause, fault.value, fault.max, fault.frame })
    assert.matches("expect_spec.lua$", fault.file)
  end)

  it("takes limits for a heap, and lets a later call lift one", function()
    local heap = dev:allocate({ size = 1024, residency = "upload" }):location().memory_heap
    dev:expect { used = { max = 0 }, memory_heaps = { [heap + 1] = { used = { max = 2048 } } } }
    dev:expect { used = {} }
    grow(5)
    local fault = churn.expect_fault("expectation", function()
      grow(2, "upload")
    end)
    assert.same({ heap, 3072 }, { fault.memory_heap, fault.value })
  end)

  it("is checked on closing if no frame has ended", function()
    dev:expect { blocks = { min = 1 } }
    assert.equal(
      1,
      churn.expect_fault("expectation", function()
        dev:close()
      end).min
    )
  end)

  it("refuses what it could not check", function()
    for message, limits in pairs {
      ["unknown stat block; valid: allocations"] = { block = { max = 1 } },
      ["such as { max = 4 }"] = { blocks = 4 },
      ["valid: min, max"] = { blocks = { most = 4 } },
      ["must be a number"] = { blocks = { max = 0 / 0 } },
      ["above its max"] = { blocks = { min = 2, max = 1 } },
      ["has no entry 0"] = { memory_heaps = { [0] = {} } },
    } do
      local fault = churn.expect_fault("invalid_argument", function()
        dev:expect(limits)
      end)
      assert.matches(message, fault.message, 1, true)
    end
  end)
end)
