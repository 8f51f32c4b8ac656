-- What a failure shows of the script's state, and the prompt of --debug.
local Suite = require "tests.support.suite"

describe("a failure", function()
  local suite = Suite.new {
    ["a.lua"] = [[local level = "docks"
      local function check(cells, hidden) assert(#cells == 0, level) end
      scenario("first", function(dev)
        local mesh <close> = dev:allocate { name = "mesh", size = 2048 }
        local hidden, loop = "outer", { text = ("\0"):rep(1000), 1, 2, 3, 4, 5, 6, 7 }
        loop[1] = loop
        check { mesh, loop }
      end)
      scenario("expected", { expect = "invalid_argument" }, function(dev) dev:allocate { size = -1 } end)
      scenario("at the end", function(dev) dev:expect { blocks = { max = 0 } } dev:allocate { size = 1 } end)
      scenario("faults", function(dev)
        local size, bytes, name, frame, unused = -1, ("\xFF"):rep(1000), 1, 2, 3
        dev:allocate { size = size + dev.frame, -- unused
          name = "it's \"unused\" (" .. bytes }
        print(unused)
      end)]],
  }

  it("shows the locals that its statement uses, in short", function()
    local results, run = suite:results "a.lua"
    assert.matches(
      '\n  locals:\n    cells = { allocation "mesh".-, { {...}, 2, 3, 4, 5, 6, and 2 more } }\n',
      run.stdout
    )
    local bytes = ('"%s"... (1000 bytes)'):format(("\\xff"):rep(60))
    assert.same(
      { { name = "size", value = "-1" }, { name = "bytes", value = bytes } },
      results[4].failure.locals
    )
  end)

  it(
    "opens a prompt under --debug, which reads piped input and leaves the rest to the next failure",
    function()
      local input = {
        "#cells, level, hidden, mesh:location().size",
        "for i = 1, 2 do",
        "  print('turn ' .. i) end",
        "x = = 1",
        "error 'typed'",
        "cont",
        "dev:stats().blocks, fault.cause",
        "cont",
        "size * 2",
      }
      require("tests.support.command").write(suite:path "input", table.concat(input, "\n"))
      local run = suite:shell "cat input | vkchurn run a.lua --debug"
      assert.equal(1, run.status)
      assert.equal(3, select(2, run.stdout:gsub("Stopped in", "")))
      local answers = {
        '\n2\t"docks"\tnil\t2048\n',
        "turn 2\n",
        "unexpected symbol",
        "typed\n",
        '\n1\t"blocks"\n',
        "\n%-2\n",
      }
      assert.matches(table.concat(answers, ".*") .. ".*\n1 passed, 3 failed\n$", run.stdout)
    end
  )
end)

describe("tostring", function()
  local churn = require "vkchurn"

  it("describes objects, also once they are released, and stats and locations", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local pool = dev:pool { name = "cells", residency = "upload", block_size = 4 * churn.MiB }
    local mesh =
      dev:buffer { name = "mesh", size = 1536 * churn.KiB, usage = { "vertex", "index" }, pool = pool }
    assert.same({ { "vertex", "index" }, "upload", true }, { mesh.usage, mesh.residency, mesh.pool == pool })
    assert.equal('buffer "mesh" (1.5 MiB, upload, vertex + index, pool "cells")', tostring(mesh))
    assert.matches(
      "^1.5 MiB at offset 0 of block 1 %(memory type %d+, heap 1, host%-visible%)$",
      tostring(mesh:location())
    )
    for _, stats in ipairs { dev:stats(), pool:stats(), dev:stats().memory_heaps[2] } do
      assert.matches("^used 1.5 MiB, reserved 4 MiB, free 2.5 MiB, .* waste 0.625$", tostring(stats))
    end
    assert.matches("bytes_moved 0 B, .* reached true$", tostring(dev:defragment():run()))
    mesh:release()
    assert.matches('^buffer "mesh" %(1.5 MiB, .*, no longer live%)$', tostring(mesh))

    local placed =
      dev:buffer { size = 64, heap = dev:heap { size = 256, residency = "readback" }, offset = 0 }
    assert.equal("buffer (64 B, readback)", tostring(placed))
    assert.equal("ring (upload, storage)", tostring(dev:upload_buffer()))
    assert.equal(
      "set device (frame 0) rng",
      ("%s %s %s"):format(
        dev:descriptor_set { dev:buffer { size = 4, usage = { "storage" } } },
        dev,
        churn.rng()
      )
    )
  end)
end)
