-- Commits a batch. Each transaction stands or falls alone and sees the earlier
-- ones. Nothing is written until all are decided, since Redis has no rollback.
local WRITER_LIFETIME = 7 * 24 * 3600
local PRUNE_AT_ONCE = 100
local ABSENT = '\0\0\0\0\0\0\0\0'

local refusal = guard()
if refusal then return refusal end

local batch = arg()
if sequence == tonumber(batch) then
  fence()
  return reply('ok', cmsgpack.unpack(redis.call('HGET', hash, 'a:' .. writer)))
elseif sequence and sequence > tonumber(batch) then
  return reply('refused', {'a later batch has overtaken this one'})
end

local txns, expectations = tonumber(arg()), tonumber(arg())
local fieldsAt = at
local stored = bulk('HMGET', hash, ARGV, at + 1, at + expectations)
at = at + expectations

local written, fields = {}, {} -- field → value or '' to delete; those fields in order
local placed = {}              -- key number → member → score or '' to remove
local counters, charged = {}, {} -- key number → bucket → amount: as stored, and as changed
local entries = {}
local refusals = {}            -- {transaction number, kind, details…}

local checked = 0
local function conflict(n, versions)
  local found
  for i = 1, #versions / 8 do
    local value = written[ARGV[fieldsAt + checked + i]] or stored[checked + i] or ''
    if (value == '' and ABSENT or string.sub(value, 1, 8)) ~= string.sub(versions, i * 8 - 7, i * 8) then
      found = found or {n, 'conflict'}
      found[#found + 1] = i - 1
      found[#found + 1] = value
    end
  end
  checked = checked + #versions / 8
  return found
end

-- A key of the wrong type would fail the script halfway through its writes.
local types = {}
local function wrongType(n, first, count, stride, wanted)
  for i = first, first + count * stride - 1, stride do
    local key = ARGV[i]
    types[key] = types[key] or redis.call('TYPE', KEYS[tonumber(key)]).ok
    if types[key] ~= wanted and types[key] ~= 'none' then return {n, 'type', KEYS[tonumber(key)]} end
  end
end

local function copyOfCounter(key)
  if not counters[key] then
    local flat = redis.call('HGETALL', KEYS[key])
    counters[key] = {}
    for i = 1, #flat, 2 do counters[key][flat[i]] = tonumber(flat[i + 1]) end
  end
  local copy = {}
  for bucket, amount in pairs(charged[key] or counters[key]) do copy[bucket] = amount end
  return copy
end

local function charge(n, first, count)
  if count == 0 then return end
  local drafts = {}
  for i = first, first + count * 5 - 1, 5 do
    local key, bucket = tonumber(ARGV[i]), ARGV[i + 1]
    local oldest, amount, limit = tonumber(ARGV[i + 2]), tonumber(ARGV[i + 3]), tonumber(ARGV[i + 4])
    drafts[key] = drafts[key] or copyOfCounter(key)
    local buckets = drafts[key]
    local total = (buckets[bucket] or 0) + amount
    buckets[bucket] = total > 0 and total or nil
    if amount > 0 then
      local sum = 0
      for name, held in pairs(buckets) do
        if tonumber(name) < oldest then buckets[name] = nil else sum = sum + held end
      end
      if sum > limit then return {n, 'limit', (i - first) / 5} end
    end
  end
  for key, buckets in pairs(drafts) do charged[key] = buckets end
end

for n = 0, txns - 1 do
  local versions = arg()
  local writeCount, placementCount = tonumber(arg()), tonumber(arg())
  local chargeCount, entryCount = tonumber(arg()), tonumber(arg())
  local writesAt = at + 1
  local placementsAt = writesAt + 2 * writeCount
  local chargesAt = placementsAt + 3 * placementCount
  local entriesAt = chargesAt + 5 * chargeCount
  at = entriesAt + entryCount - 1

  local refused = conflict(n, versions)
    or wrongType(n, placementsAt, placementCount, 3, 'zset')
    or wrongType(n, chargesAt, chargeCount, 5, 'hash')
    or charge(n, chargesAt, chargeCount)
  if refused then
    refusals[#refusals + 1] = refused
  else
    for i = writesAt, placementsAt - 1, 2 do
      if not written[ARGV[i]] then fields[#fields + 1] = ARGV[i] end
      written[ARGV[i]] = ARGV[i + 1]
    end
    for i = placementsAt, chargesAt - 1, 3 do
      local key = tonumber(ARGV[i])
      placed[key] = placed[key] or {}
      placed[key][ARGV[i + 1]] = ARGV[i + 2]
    end
    for i = entriesAt, at do entries[#entries + 1] = ARGV[i] end
  end
end

local function push(list, a, b)
  list[#list + 1] = a
  list[#list + 1] = b
end

-- The log grows first and its recorded size last, so that a script that breaks
-- off between them stops the namespace.
bulk('RPUSH', log, entries, 1, #entries)
size = size + #entries

for key, members in pairs(placed) do
  local add, remove = {}, {}
  for member, score in pairs(members) do
    if score == '' then push(remove, member) else push(add, score, member) end
  end
  bulk('ZADD', KEYS[key], add, 1, #add)
  bulk('ZREM', KEYS[key], remove, 1, #remove)
end

for key, buckets in pairs(charged) do
  local set, drop = {}, {}
  for bucket, amount in pairs(buckets) do
    if counters[key][bucket] ~= amount then push(set, bucket, integer(amount)) end
  end
  for bucket in pairs(counters[key]) do
    if not buckets[bucket] then push(drop, bucket) end
  end
  bulk('HSET', KEYS[key], set, 1, #set)
  bulk('HDEL', KEYS[key], drop, 1, #drop)
end

local set, delete = {}, {}
for _, field in ipairs(fields) do
  if written[field] == '' then push(delete, field) else push(set, field, written[field]) end
end

-- Each new writer clears away long-idle ones. 'pruned' excuses their absence,
-- and a rollback undoes it together with the pruning.
redis.call('ZADD', writers, now[1], writer)
if not sequence then
  local cutoff = now[1] - WRITER_LIFETIME
  local idle = redis.call('ZRANGE', writers, '-inf', '(' .. integer(cutoff), 'BYSCORE', 'LIMIT', 0, PRUNE_AT_ONCE)
  for _, name in ipairs(idle) do push(delete, 'w:' .. name, 'a:' .. name) end
  if #idle > 0 then push(set, 'pruned', integer(math.max(cutoff, tonumber(pruned) or 0))) end
  bulk('ZREM', writers, idle, 1, #idle)
end

push(set, 'w:' .. writer, batch)
push(set, 'a:' .. writer, cmsgpack.pack(refusals))
push(set, 'size', integer(size))
bulk('HDEL', hash, delete, 1, #delete)
bulk('HSET', hash, set, 1, #set)
return reply('ok', refusals)
