//! Partition keys, their tokens, and the groups of files that they fall into.

use smallvec::SmallVec;

use crate::table::{Table, TableId};

/// The token ring is cut into this many equal ranges. It is part of the format, so that data does
/// not depend on the core count; it is also the most shards that can be used.
pub const RANGE_COUNT: u8 = 8;

const PREFIX_BYTES: usize = 12;
/// Enough for a UUID and a `bigint`, the key of a reading, which then needs no allocation.
const INLINE_BYTES: usize = 48;

/// A table, a token and a partition key in Cassandra's serialized form, laid out so that byte
/// order is the order of tables, then tokens, then keys.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct PartitionKey(SmallVec<[u8; INLINE_BYTES]>);

impl PartitionKey {
    /// The key made of these serialized values, each at most 65,535 bytes long.
    pub fn new<'a>(table: TableId, parts: impl ExactSizeIterator<Item = &'a [u8]>) -> Self {
        let mut key = Self::blank();
        key.fill(parts);
        key.seal(table);
        key
    }

    /// For making many keys in place: each is filled, and then each is sealed.
    pub(crate) fn blank() -> Self {
        Self(SmallVec::from_buf([0; INLINE_BYTES]))
    }

    #[inline]
    pub(crate) fn fill<'a>(&mut self, parts: impl ExactSizeIterator<Item = &'a [u8]>) {
        let (is_composite, mut end) = (parts.len() > 1, PREFIX_BYTES);
        for part in parts {
            let start = if is_composite { end + 2 } else { end };
            end = start + part.len() + usize::from(is_composite);
            if end > self.0.len() {
                self.0.resize(end, 0);
            }
            let bytes = self.0.as_mut_slice();
            if is_composite {
                bytes[start - 2..start].copy_from_slice(&(part.len() as u16).to_be_bytes());
            }
            bytes[start..start + part.len()].copy_from_slice(part);
        }
        self.0.truncate(end);
    }

    /// Returns which of the [`RANGE_COUNT`] ranges its token is in.
    #[inline]
    pub(crate) fn seal(&mut self, table: TableId) -> usize {
        let (prefix, serialized) = self.0.split_at_mut(PREFIX_BYTES);
        let token = ordered(murmur3(serialized));
        prefix[..4].copy_from_slice(&table.to_be_bytes());
        prefix[4..].copy_from_slice(&token.to_be_bytes());
        (token >> Group::RANGE_SHIFT) as usize
    }

    /// A position before every key with this token, and after all with smaller ones.
    pub fn token_start(table: TableId, token: i64) -> Self {
        let mut bytes = SmallVec::new();
        bytes.extend_from_slice(&table.to_be_bytes());
        bytes.extend_from_slice(&ordered(token).to_be_bytes());
        Self(bytes)
    }

    /// The position just after this key.
    pub fn successor(&self) -> Self {
        let mut next = self.clone();
        next.0.push(0);
        next
    }

    /// The same partition in another table.
    pub fn in_table(&self, table: TableId) -> Self {
        let mut key = self.clone();
        key.0[..4].copy_from_slice(&table.to_be_bytes());
        key
    }

    /// Takes back what [`Self::as_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (bytes.len() >= PREFIX_BYTES).then(|| Self(bytes.into()))
    }

    /// Whether the token is that of the key, which shows that neither is damaged.
    pub(crate) fn is_intact(&self) -> bool {
        murmur3(self.serialized()) == self.token()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        if self.0.spilled() { self.0.capacity() } else { 0 }
    }

    /// The whole key.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The table that the partition is in.
    pub fn table(&self) -> TableId {
        self.0.first_chunk().map_or(0, |bytes| u32::from_be_bytes(*bytes))
    }

    /// The Murmur3 token.
    pub fn token(&self) -> i64 {
        let bytes = self.0.get(4..).and_then(<[u8]>::first_chunk);
        bytes.map_or(i64::MIN, |bytes| i64::from_be_bytes(*bytes) ^ i64::MIN)
    }

    fn serialized(&self) -> &[u8] {
        &self.0[PREFIX_BYTES..]
    }

    /// The serialized values of a key that has `count` columns.
    pub fn parts(&self, count: usize) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.serialized();
        (0..count).map_while(move |_| {
            if count == 1 {
                return Some(rest);
            }
            let (length, tail) = rest.split_first_chunk()?;
            let (part, tail) = tail.split_at_checked(u16::from_be_bytes(*length).into())?;
            rest = tail.get(1..)?;
            Some(part)
        })
    }
}

fn ordered(token: i64) -> u64 {
    (token ^ i64::MIN) as u64
}

/// Partitions that share a memtable, a set of files and a shard: one token range of one table, or
/// all of the colocated tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Group {
    pub(crate) table: TableId,
    pub(crate) range: u8,
}

impl Group {
    pub(crate) const COLOCATED: Self = Self { table: 0, range: 0 };
    const RANGE_SHIFT: u32 = 64 - RANGE_COUNT.ilog2();

    /// The group that holds a token of a table.
    pub fn of(table: &Table, token: i64) -> Self {
        if table.colocated {
            return Self::COLOCATED;
        }
        Self { table: table.id, range: (ordered(token) >> Self::RANGE_SHIFT) as u8 }
    }

    /// The first token after this group's, if there is one.
    pub fn next_token(self) -> Option<i64> {
        (self != Self::COLOCATED && self.range + 1 < RANGE_COUNT)
            .then(|| (u64::from(self.range + 1) << Self::RANGE_SHIFT) as i64 ^ i64::MIN)
    }

    pub(crate) fn shard(self, shard_count: usize) -> usize {
        usize::from(self.range) % shard_count
    }
}

/// The last bytes as two words, each the exclusive or of its bytes sign-extended and shifted into place.
fn tail_words(data: &[u8], length: usize) -> [u64; 2] {
    let tail = match data.last_chunk() {
        Some(last) => u128::from_le_bytes(*last).unbounded_shr(128 - 8 * length as u32),
        None => data.iter().rev().fold(0, |tail, byte| tail << 8 | u128::from(*byte)),
    };
    [tail as u64, (tail >> 64) as u64].map(|word| {
        // A byte is inverted if an odd number of those below it are negative.
        let mut odd = (word & 0x8080_8080_8080_8080) << 1;
        for shift in [8, 16, 32] {
            odd ^= odd << shift;
        }
        word ^ (odd * 0xff)
    })
}

/// Cassandra's token: the first half of MurmurHash3 x64-128, except that it sign-extends the last
/// bytes, which is why no crate's hash will do.
fn murmur3(data: &[u8]) -> i64 {
    const C1: u64 = 0x87c3_7b91_1142_53d5;
    const C2: u64 = 0x4cf5_ad43_2745_937f;
    let mix_low = |word: u64| word.wrapping_mul(C1).rotate_left(31).wrapping_mul(C2);
    let mix_high = |word: u64| word.wrapping_mul(C2).rotate_left(33).wrapping_mul(C1);
    let finish = |mut hash: u64| {
        hash = (hash ^ hash >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd);
        hash = (hash ^ hash >> 33).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
        hash ^ hash >> 33
    };

    let (mut low, mut high) = (0u64, 0u64);
    let (blocks, tail) = data.as_chunks::<16>();
    for block in blocks {
        let block = u128::from_le_bytes(*block);
        low = (low ^ mix_low(block as u64)).rotate_left(27).wrapping_add(high);
        low = low.wrapping_mul(5).wrapping_add(0x52dc_e729);
        high = (high ^ mix_high((block >> 64) as u64)).rotate_left(31).wrapping_add(low);
        high = high.wrapping_mul(5).wrapping_add(0x3849_5ab5);
    }
    let words = tail_words(data, tail.len());
    low ^= mix_low(words[0]) ^ data.len() as u64;
    high ^= mix_high(words[1]) ^ data.len() as u64;
    low = low.wrapping_add(high);
    high = high.wrapping_add(low);
    // The smallest token stands for the start of the ring, and belongs to no key.
    match finish(low).wrapping_add(finish(high)) as i64 {
        i64::MIN => i64::MAX,
        token => token,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(parts: &[&[u8]]) -> PartitionKey {
        PartitionKey::new(7, parts.iter().copied())
    }

    #[test]
    fn tokens_are_cassandras() {
        assert_eq!(key(&[&1i32.to_be_bytes()]).token(), -4_069_959_284_402_364_209);
        assert_eq!(key(&[&(-1i32).to_be_bytes()]).token(), 7_297_452_126_230_313_552);
    }

    #[test]
    fn a_tail_is_folded_as_it_would_be_byte_by_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..50).cycle().take(2000) {
            let data: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            let mut words = [0u64; 2];
            for (index, byte) in data[length - length % 16..].iter().enumerate() {
                words[index / 8] ^= (*byte as i8 as u64) << (index % 8 * 8);
            }
            assert_eq!(tail_words(&data, length % 16), words, "{data:?}");
        }
    }

    #[test]
    fn a_composite_key_gives_back_its_parts() {
        let parts: [&[u8]; 3] = [b"oven", b"", &[0, 1, 2]];
        assert_eq!(key(&parts).parts(3).collect::<Vec<_>>(), parts);
        assert_eq!(key(&parts).table(), 7);
        for length in 0..2 * INLINE_BYTES {
            let parts: [&[u8]; 2] = [&vec![0xab; length], b"end"];
            assert_eq!(key(&parts).parts(2).collect::<Vec<_>>(), parts);
            assert_eq!(key(&parts[..1]).serialized(), parts[0]);
            assert_eq!(key(&parts).serialized().len(), length + 9);
        }
    }

    #[test]
    fn keys_sort_by_token() {
        let mut keys: Vec<_> = (0..100u8).map(|byte| key(&[&[byte]])).collect();
        keys.sort();
        assert!(keys.is_sorted_by_key(PartitionKey::token));
    }
}
