---@meta vkchurn

-- ## The module

---What `require "vkchurn"` returns.
---@class vkchurn
---@field KiB integer # 2^10
---@field MiB integer # 2^20
---@field GiB integer # 2^30
local churn = {}

---Declares a scenario. Each run of it gets a fresh device and a seeded generator, and what is still live at its end is
---released for it. Outside `vkchurn run`, it runs at once.
---@param name string
---@param options? vkchurn.ScenarioOptions # may be left out, with the body in its place
---@param body fun(dev: vkchurn.Device, rng: vkchurn.Rng)
---@overload fun(name: string, body: fun(dev: vkchurn.Device, rng: vkchurn.Rng))
function churn.scenario(name, options, body) end

---Ends the scenario as skipped. At a file's top level it skips the file.
---@param reason? string
function churn.skip(reason) end

---Opens another device, also outside the runner. A scenario's end closes those that it opened.
---@param options? vkchurn.Options
---@return vkchurn.Device
function churn.open(options) end

---Calls `action`, and returns the fault that it raises. It fails if there is none, or another.
---@param code vkchurn.FaultCode
---@param action fun()
---@return vkchurn.Fault
function churn.expect_fault(code, action) end

---The value that `--set NAME=A,B` gives this run, or else the default. `8MiB` and `0.5` arrive as numbers, and `true`
---and `false` as booleans.
---@generic T
---@param name string
---@param default? T
---@return T
function churn.param(name, default) end

---Adds a number to the scenario's result, for `--table`, `--csv`, `--json` and `--baseline`. Lower is better.
---@param name string
---@param value number
function churn.metric(name, value) end

---A generator that gives the same numbers on every machine.
---@param seed? integer # default 1
---@return vkchurn.Rng
function churn.rng(seed) end

---The residency that suits a use: `"upload"` for anything read once, else `"gpu_upload"` if written often, else `"gpu"`.
---@param use { writes: "rare"|"often", reads: "once"|"often" }
---@return vkchurn.Residency
function churn.advise(use) end

---The sum that `res:checksum()` and `cmd:read` give for these bytes. It depends on each byte's position.
---@param bytes string
---@return integer
function churn.checksum(bytes) end

---The bytes that `res:fill(seed)` writes.
---@param seed integer
---@param size number
---@return string
function churn.pattern(seed, size) end

---Every format that vkchurn knows. A device may lack some.
---@return vkchurn.Format[]
function churn.formats() end

---Reads a memory dump or a capture.
---@param path string
---@param options? vkchurn.ImportOptions
---@return vkchurn.Imported
function churn.import(path, options) end

---What scenarios and `churn.open` both take.
---@class vkchurn.DeviceOptions
---@field profile? string|vkchurn.Profile # a built-in name, a file or a table; default `"native"`
---@field allocator? string|fun(memory: vkchurn.Memory, options: table): vkchurn.Allocator # what decides where memory goes: `"builtin"` (default), `"vma"`, or a path that ends in `vk_mem_alloc.h`, `.so` or `.lua`
---@field allocator_options? table # reaches the allocator as it is
---@field audit? boolean|"repeatable" # as the device closes, replays its calls to [judge the allocator](allocators.md#the-audit)
---@field vma_build? table<string, string> # how VMA is compiled: `CXXFLAGS` replaces that variable, and `CXX` and `VKCHURN_VMA` stand in for those where they are not set
---@field block_size? number # of the default pools; default 64 MiB, or the allocator's own
---@field frames_in_flight? integer # default 2
---@field barriers? vkchurn.Barriers # default `"auto"`
---@field flush? vkchurn.Flush # default `"auto"`
---@field uninitialized? vkchurn.Uninitialized # default `"allow"`
---@field timing? vkchurn.Timing # default `"scripted"`
---@field seed? integer # for the scenario's `rng` and for jitter in latency; default 1
---@field max_memory? number # the most real memory to take from the host; past it the fault is `out_of_memory`, with the cause `"backing"`
---@field validate? boolean # run under the validation layer; default `--validate`

---An option that a scenario sets is used in place of the command line's.
---@class vkchurn.ScenarioOptions: vkchurn.DeviceOptions
---@field default_profile? string|vkchurn.Profile # the `profile`, unless `--profile` gives one
---@field default_vma_options? table # `allocator_options` that apply only under VMA, and that `--set` can change
---@field tags? string[] # for `--tags` and `--skip-tags`
---@field timeout? number # seconds; default 60
---@field expect? vkchurn.FaultCode # the fault that the scenario must end with
---@field leaks? "release"|"fail" # `"fail"` lists by line what is still live at the end, or as a device closes

---@class vkchurn.Options: vkchurn.DeviceOptions
---@field device? integer|string # an index, or a part of a name; default `--device`, or the most capable

---With `"auto"` the core adds the barriers and layout changes that each queue needs. With `"manual"` it checks the
---script's. Waits between queues, and for the host, are always the script's job.
---@alias vkchurn.Barriers "auto"|"manual"

---With `"manual"`, mappings of memory that the profile calls non-coherent need `flush` and `invalidate`.
---@alias vkchurn.Flush "auto"|"manual"

---With `"fail"`, reading what was never written is `undefined_contents`.
---@alias vkchurn.Uninitialized "allow"|"fail"

---With `"scripted"`, work completes after a set number of frames, so runs repeat exactly. With `"real"` the driver says when.
---@alias vkchurn.Timing "scripted"|"real"

---@class vkchurn.Format
---@field name string # Vulkan's, in lower case
---@field block_bytes integer # this and the next two: of one texel block
---@field block_width integer
---@field block_height integer
---@field compressed boolean
---@field depth boolean
---@field stencil boolean

---@class vkchurn.ImportOptions
---@field frame? integer|"peak"|"end" # which moment of a capture to take; a number counts presents from 1
---@field profile? string|vkchurn.Profile # the GPU of a capture that does not list its memory types

---@class vkchurn.Imported
---@field profile vkchurn.Profile # the heaps and limits of the machine that it came from
---@field block_size? integer # its allocator's, for the option of that name
---@field budgets table<integer, integer> # what the application was told, by Vulkan's index of the heap; `restore` sets none
---@field notes string[] # what was assumed or left out
---@field restore fun(dev: vkchurn.Device): vkchurn.Allocation[], vkchurn.Pool[] # rebuilds the layout on a device with that profile; by requests, and so not always exactly, under an allocator without `dev:add_block`

-- ## Random numbers

---@class vkchurn.Rng
local rng = {}

---Uniform, with both ends included.
---@param lo integer
---@param hi integer
---@return integer
function rng:int(lo, hi) end

---Uniform in [0, 1).
---@return number
function rng:float() end

---Log-uniform, as the sizes of real resources are.
---@param lo number
---@param hi number
---@return integer
function rng:size(lo, hi) end

---One of the list's items.
---@generic T
---@param list T[]
---@return T
function rng:pick(list) end

---Shuffles the list in place, and returns it.
---@generic T
---@param list T[]
---@return T[]
function rng:shuffle(list) end

-- ## Faults

---Every error is raised as this table, which `tostring` makes readable. A refused call changes nothing.
---@class vkchurn.Fault
---@field code vkchurn.FaultCode
---@field message string
---@field wording? integer # equal in two faults of the core whose messages differ only in names and numbers
---@field file? string # with `line`, the script line to blame
---@field line? integer
---@field frame? integer
---@field resource? string # for a hazard, and `corrupted`
---@field earlier? vkchurn.HazardAccess # this and `later`: a hazard's two accesses
---@field later? vkchurn.HazardAccess
---@field cause? string # for `out_of_memory`: `fragmented`, `exhausted`, `allocation_count`, `too_large`, `backing` or `host`; for `bad_placement`, the rule that was broken; for `unsupported`, `sparse` if the device has no sparse residency; for `dev:expect`, the stat; for a program's `validation`, the message's id; for its race, `cpu_wrote`, `cpu_read`, `destroyed`, `freed`, `unflushed`, `never_flushed`, `not_invalidated`, `past_end` or `where_it_was`; for what `--stress` proves, `late_read`, `late_write`, `early_end`, `garbage` or `dangling`
---@field requested? integer # this and the next four: for `out_of_memory`
---@field free? integer
---@field largest_free? integer
---@field memory_heap? integer
---@field pool? integer # as `dev:snapshot()` numbers it
---@field cure? vkchurn.DefragmentOptions # for `out_of_memory`: a job after which the request fits, if there is one
---@field offset? integer # for `corrupted`, the first wrong byte; for a program's race, the first byte, from the resource's start
---@field value? number # for `dev:expect`, the stat's value, and the `min` or `max` that it broke
---@field min? number
---@field max? number
---@field signal? string # of a `crash`, such as `"SIGSEGV"`
---@field stack? string[] # of a `crash`, or of the CPU's access in a program's race; innermost first
---@field made_at? string # this and the rest: for a launched program. The site that created the resource
---@field accessed_at? string # the innermost frame of a race's `stack` that is the program's own, and not the C library's
---@field others? string[] # the names of other objects that are concerned
---@field size? integer # of the bytes that race
---@field resource_size? integer # of the resource that they are in
---@field command? vkchurn.ProgramCall # the GPU's side of a race, or else the wrong call
---@field known? vkchurn.ProgramCall # the latest submission on that queue that the program had waited for, and that wait
---@field timeline? vkchurn.ProgramEvent[] # the last 32 submissions and waits before a race was found, oldest first
---@field written_for? integer # the submission that reads the rewritten bytes
---@field slots? integer # how many copies of the rewritten bytes the program keeps
---@field in_flight? integer # how many it needs
---@field count? integer # how often a fault that was listed or kept going past has come
---@field faults? vkchurn.Fault[] # of the fault that ends a run which kept going: each distinct one

---A call that a launched program made.
---@class vkchurn.ProgramCall
---@field name? string # such as `"vkCmdCopyBuffer"`
---@field site? string # its caller, such as `"upload at level.cpp:42"`
---@field file? string # with `line`, the same place
---@field line? integer
---@field submission? integer # counts the process's submissions that have command buffers, from 1
---@field frame? integer # of that submission

---A submission of a launched program, or a call by which it learned that one had finished.
---@class vkchurn.ProgramEvent
---@field frame integer
---@field submission integer # for a wait, the newest that it covers on the queue
---@field queue integer # counts the process's queues from 1, as it first uses them
---@field wait? string # such as `"vkWaitForFences"`; nil for a submission
---@field site? string # the wait's caller

---@class vkchurn.HazardAccess
---@field access string
---@field stage? vkchurn.Stage # of a command's access
---@field queue string # a queue's name, or `"host"`
---@field frame integer
---@field value? integer # the fence value of its list
---@field file? string
---@field line? integer

---`vkchurn explain CODE` tells each one's cause and cure.
---@alias vkchurn.FaultCode "invalid_argument"|"invalid_state"|"unsupported"|"out_of_memory"|"bad_placement"|"allocator_failed"|"out_of_bounds"|"misaligned"|"overlap"|"missing_usage"|"residency_mismatch"|"not_resident"|"released"|"in_use"|"missing_barrier"|"wrong_layout"|"queue_hazard"|"host_hazard"|"alias_hazard"|"wrong_owner"|"undefined_contents"|"missing_flush"|"missing_invalidate"|"stray_write"|"stale_mapping"|"stale_descriptor"|"pass_ended_early"|"not_ready"|"corrupted"|"device_lost"|"validation"|"no_device"|"expectation"|"inconclusive"|"crash"

return churn
