-- Stores an item and makes room for it, in one atomic step. Gives 0 if there is no room.
--
-- Under the prefix:
--   item:KEY      the item, which Redis itself expires
--   holdings      a hash from each key to its bytes and its holder, and from `bytes` to their sum
--   expiry        the keys, by when they expire
--   held:HOLDER   one holder's keys, oldest first
--   holders       the holders, by their bytes
local prefix, holder, key, value = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local lifetime_ms, most_bytes = ARGV[5], tonumber(ARGV[6])
local holdings, expiry, holders = prefix .. 'holdings', prefix .. 'expiry', prefix .. 'holders'
-- The rest is about what Redis needs for an item's key and its entries.
local bytes = #value + 400
local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]

local function count(whose, change)
    redis.call('HINCRBY', holdings, 'bytes', change)
    if tonumber(redis.call('ZINCRBY', holders, change, whose)) <= 0 then
        redis.call('ZREM', holders, whose)
    end
end

local function drop(old)
    redis.call('DEL', prefix .. 'item:' .. old)
    redis.call('ZREM', expiry, old)
    local holding = redis.call('HGET', holdings, old)
    if holding then
        local size, whose = string.match(holding, '(%d+) (.+)')
        redis.call('HDEL', holdings, old)
        redis.call('ZREM', prefix .. 'held:' .. whose, old)
        count(whose, -size)
    end
end

-- A few at a time, so that a store that has been idle does not hold Redis up.
local function drop_expired()
    local expired = redis.call('ZRANGEBYSCORE', expiry, '-inf', now_us, 'LIMIT', 0, 100)
    for _, old in ipairs(expired) do
        drop(old)
    end
    return #expired > 0
end

-- The new item counts towards its holder.
local function drop_from_largest()
    local largest = redis.call('ZREVRANGE', holders, 0, 0, 'WITHSCORES')
    local own = tonumber(redis.call('ZSCORE', holders, holder) or 0) + bytes
    local whose = own >= tonumber(largest[2] or 0) and holder or largest[1]
    local oldest = redis.call('ZPOPMIN', prefix .. 'held:' .. whose)[1]
    if oldest then
        drop(oldest)
    end
    return oldest ~= nil
end

if bytes > most_bytes then
    return 0
end
drop(key)
drop_expired()
while tonumber(redis.call('HGET', holdings, 'bytes') or 0) + bytes > most_bytes do
    if not (drop_expired() or drop_from_largest()) then
        return 0
    end
end
redis.call('SET', prefix .. 'item:' .. key, value, 'PX', lifetime_ms)
redis.call('HSET', holdings, key, bytes .. ' ' .. holder)
redis.call('ZADD', expiry, now_us + lifetime_ms * 1000, key)
redis.call('ZADD', prefix .. 'held:' .. holder, now_us, key)
count(holder, bytes)
return 1
