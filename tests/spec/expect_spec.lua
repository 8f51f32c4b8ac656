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

  it("blames the very call that takes reclaimable across its limit, from far away too", function()
    for seed = 1, 10 do
      local own <close> = churn.open { profile = "apple", block_size = 64 * churn.KiB }
      local rng, made = churn.rng(seed), {}
      for i = 1, 600 do
        made[i] = own:allocate { size = rng:int(256, 40 * churn.KiB) }
      end
      rng:shuffle(made)
      local most, crossed_at = rng:int(20, 50) * 64 * churn.KiB, nil
      own:expect { reclaimable = { max = most } }
      local fault = churn.expect_fault("expectation", function()
        for _ in own:frames(1) do
          for i = 1, 300 do
            -- Each release has a line of its own, which is its number.
            load(("\n"):rep(i - 1) .. "(...):release()", "@releases.lua")(made[i])
            crossed_at = own:stats().reclaimable > most and (crossed_at or i) or nil
          end
        end
      end)
      assert.same({ "releases.lua", crossed_at }, { fault.file, fault.line })
    end
  end)

  local function allocate(count, pool)
    local made = {}
    for i = 1, count do
      made[i] = dev:allocate { size = 1024, pool = pool }
    end
    return made
  end

  local function release(objects)
    for _, object in ipairs(objects) do
      object:release()
    end
  end

  local function fault_on_closing()
    return churn.expect_fault("expectation", function()
      dev:close()
    end)
  end

  it("checks the last frame of a next_frame loop, and blames the call that crossed the limit", function()
    dev:expect { used = { max = 2048 } }
    local line = debug.getinfo(1, "l").currentline + 3
    for _ = 1, 3 do
      dev:next_frame()
      dev:allocate { size = 1024 }
    end
    dev:allocate { size = 1024 }
    local fault = fault_on_closing()
    assert.same({ line, 4096 }, { fault.line, fault.value })
    assert.matches("^used is 4 KiB .* a max of 2 KiB; dev:allocate crossed it in frame 3$", fault.message)
  end)

  it("catches a spike within a frame by its peak", function()
    dev:expect { peak_used = { max = 1024 } }
    dev:next_frame()
    local line = debug.getinfo(1, "l").currentline + 1
    dev:allocate({ size = 2048 }):release()
    assert.equal(line, fault_on_closing().line)
  end)

  it("never prints two sizes alike that differ", function()
    dev:expect { used = { max = 32 * churn.MiB } }
    dev:allocate { size = 32 * churn.MiB + 256 }
    assert.matches("is 33554688 B .* of 33554432 B", fault_on_closing().message)
  end)

  it("checks work after a loop, also if it is cleaned up before the end", function()
    dev:expect { allocations = { max = 2 } }
    grow(1)
    release(allocate(5))
    assert.equal(3, fault_on_closing().value)
  end)

  it("checks a job after a loop", function()
    dev:expect { driver_allocations = { max = 1 } }
    grow(1)
    dev:migrate({ resources = { dev:allocate { size = 1024 } }, to = "host" }):run()
    assert.matches("job:run crossed it$", fault_on_closing().message)
  end)

  it("lets a stat leave its limits before the first frame, within a frame, and in the clean-up", function()
    dev:expect { allocations = { min = 1, max = 2 } }
    release(allocate(5))
    local kept
    for _ in dev:frames(2) do
      kept = kept or allocate(1)
      release(allocate(5))
    end
    release(kept)
    assert.has_no_error(function()
      dev:close()
    end)
  end)

  it("looks only at the end of a script that has no frames", function()
    dev:expect { allocations = { max = 0 } }
    release(allocate(5))
    assert.has_no_error(function()
      dev:close()
    end)
  end)

  it("checks a limit before it is replaced or lifted, and then lets the call be repeated", function()
    for _, successor in ipairs { { max = 5 }, {} } do
      dev:expect { allocations = { max = 0 } }
      local made = allocate(1)
      churn.expect_fault("expectation", function()
        dev:expect { allocations = successor }
      end)
      dev:expect { allocations = successor }
      release(made)
    end
  end)

  it("limits one pool, also if that is released before the check", function()
    local pool, other = dev:pool { name = "cells", block_size = 2048 }, dev:pool { block_size = 2048 }
    pool:expect { driver_allocations = { max = 1 } }
    other:expect { driver_allocations = { max = 2 } }
    allocate(4, other)
    grow(1)
    dev:next_frame()
    release(allocate(3, pool))
    pool:release()
    local fault = churn.expect_fault("expectation", function()
      dev:end_frame()
    end)
    assert.matches('^driver_allocations of pool "cells" is 2 in frame 2, but pool:expect', fault.message)
    assert.matches("dev:allocate crossed it in frame 2$", fault.message)
    grow(1)
  end)

  it("takes every number in the stats", function()
    local pool = dev:pool { block_size = 2048 }
    local made = allocate(6, pool)
    release { made[1], made[3], made[5] }
    local function set(owner, heap, name, min)
      local limits = { [name] = { min = min } }
      owner:expect(heap and { memory_heaps = { limits } } or limits)
    end
    for _, subject in ipairs { { dev }, { pool }, { dev, true } } do
      local owner, heap = table.unpack(subject)
      for name, value in pairs(heap and dev:stats().memory_heaps[1] or owner:stats()) do
        if type(value) == "number" then
          set(owner, heap, name, value + 1)
          local fault = churn.expect_fault("expectation", function()
            set(owner, heap, name, 0)
          end)
          assert.same({ name, value }, { fault.cause, fault.value })
        end
      end
    end
  end)

  it("refuses what it could not check", function()
    for message, limits in pairs {
      ["block: unknown stat (valid: allocations"] = { block = { max = 1 } },
      ["blocks: expected { max, min }"] = { blocks = 4 },
      ["valid: max, min"] = { blocks = { most = 4 } },
      ["blocks.max: expected a number"] = { blocks = { max = 0 / 0 } },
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
