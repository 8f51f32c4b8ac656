local churn = require "vkchurn"
local summary = require "vkchurn.summary"

local KiB, MiB = churn.KiB, churn.MiB

local function open()
  return churn.open { profile = "nvidia-bar", block_size = MiB }
end

local function text_of(dev, options)
  return (summary.of(dev, options):gsub(" +", " "))
end

describe("a summary", function()
  it("adds up the users by name, largest first", function()
    local dev <close> = open()
    for i = 1, 10 do
      dev:allocate { name = "mesh " .. i, size = i * KiB }
      dev:allocate { name = "sky\27", size = 2 * KiB }
    end
    dev:allocate { size = 64 * KiB, kind = "image" }
    local text = text_of(dev)
    assert.matches(
      'users:\n 64 KiB in 1 allocation unnamed images\n 20 KiB in 10 allocations "sky\\x1b"\n 10 KiB',
      text
    )
    assert.matches("\n 10 KiB under 4 other names$", text)
  end)

  it("calls a block pinned only if others could take what it holds", function()
    local dev <close> = open()
    local function add_block(used, residency)
      dev:allocate { block = dev:add_block { size = MiB, residency = residency }, offset = 0, size = used }
    end
    add_block(KiB)
    add_block(KiB, "upload")
    assert.not_matches("pinned", text_of(dev))
    add_block(MiB)
    assert.not_matches("pinned", text_of(dev))
    add_block(MiB // 2)
    assert.matches("block 1 (1 MiB, gpu) is pinned by 1 allocation of 1 KiB", text_of(dev), 1, true)
    assert.equal(1, select(2, text_of(dev):gsub("pinned", "")))
  end)

  it("gives a refusal's explanation and its heap's map, under the budget", function()
    local dev <close> = open()
    dev:set_budget(0, MiB)
    dev:allocate { size = 256 * KiB }
    local refusal = churn.expect_fault("out_of_memory", function()
      dev:allocate { name = "terrain", size = 2 * MiB }
    end)
    local text = text_of(dev, { refusal = refusal })
    assert.matches("peaks: 1 MiB reserved of a budget of 1 MiB (100%), 256 KiB used, 1 block", text, 1, true)
    assert.matches("out_of_memory: [^\n]*terrain.*\nblock 1 #+%.+ 768 KiB\nrequest =+> 2 MiB", text)
  end)
end)
