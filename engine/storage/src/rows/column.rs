//! A column of cells: the one shape that data has in writes, memtables, blocks and replies.
//!
//! A column whose cells are all alike stores that cell once, so a column that is always zero,
//! always the same text or never set costs nothing at any stage.

use std::ops::Range;

use super::cell::{Cell, OwnedCell};

/// A growable list of cells.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    len: usize,
    repr: Repr,
}

#[derive(Debug, Clone, PartialEq)]
enum Repr {
    Uniform(OwnedCell),
    Words(Vec<u64>),
    Mixed(Box<Mixed>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    Absent,
    Null,
    Word,
    Bytes,
}

#[derive(Debug, Clone, PartialEq, Default)]
struct Mixed {
    states: Vec<State>,
    /// The word, or the offset (high half) and length (low half) of the bytes in `data`.
    slots: Vec<u64>,
    data: Vec<u8>,
}

impl Mixed {
    #[inline(always)]
    fn get(&self, row: usize) -> Cell<'_> {
        let slot = self.slots[row];
        match self.states[row] {
            State::Absent => Cell::Absent,
            State::Null => Cell::Null,
            State::Word => Cell::Word(slot),
            State::Bytes => {
                Cell::Bytes(&self.data[(slot >> 32) as usize..][..slot as u32 as usize])
            }
        }
    }

    fn push(&mut self, cell: Cell<'_>, count: usize) {
        let last = self.slots.len().checked_sub(1);
        let (state, slot) = match (cell, last) {
            (Cell::Absent, _) => (State::Absent, 0),
            (Cell::Null, _) => (State::Null, 0),
            (Cell::Word(word), _) => (State::Word, word),
            (Cell::Bytes(_), Some(last)) if self.get(last) == cell => {
                (State::Bytes, self.slots[last])
            }
            (Cell::Bytes(bytes), _) => {
                let offset = self.data.len();
                assert!(u32::try_from(offset + bytes.len()).is_ok(), "a column passed 4 GiB");
                self.data.extend_from_slice(bytes);
                (State::Bytes, (offset as u64) << 32 | bytes.len() as u64)
            }
        };
        self.states.resize(self.states.len() + count, state);
        self.slots.resize(self.slots.len() + count, slot);
    }
}

impl Default for Column {
    fn default() -> Self {
        Self::absent(0)
    }
}

impl Column {
    /// So many cells with nothing in them.
    pub const fn absent(len: usize) -> Self {
        Self { len, repr: Repr::Uniform(OwnedCell::Absent) }
    }

    /// One cell, `len` times.
    pub fn uniform(cell: Cell<'_>, len: usize) -> Self {
        Self { len, repr: Repr::Uniform(cell.into()) }
    }

    /// A word in every row.
    pub fn from_words(words: Vec<u64>) -> Self {
        Self { len: words.len(), repr: Repr::Words(words) }
    }

    /// Byte values of one width, laid end to end.
    pub fn from_fixed_width(data: &[u8], width: usize) -> Self {
        assert!(u32::try_from(data.len()).is_ok(), "a column passed 4 GiB");
        let len = data.len() / width;
        let slots = (0..len).map(|row| ((row * width) as u64) << 32 | width as u64).collect();
        let mixed = Mixed { states: vec![State::Bytes; len], slots, data: data.to_vec() };
        Self { len, repr: Repr::Mixed(Box::new(mixed)) }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A row's cell.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<'_> {
        match &self.repr {
            Repr::Uniform(cell) => cell.cell(),
            Repr::Words(words) => Cell::Word(words[row]),
            Repr::Mixed(mixed) => mixed.get(row),
        }
    }

    /// The cells of some rows.
    pub fn cells(&self, rows: Range<usize>) -> impl DoubleEndedIterator<Item = Cell<'_>> + Clone {
        rows.map(|row| self.get(row))
    }

    /// The cells of some rows, where a uniform column gives its cell only once.
    pub fn sample(&self, rows: Range<usize>) -> impl Iterator<Item = Cell<'_>> {
        let end = if self.as_uniform().is_some() { rows.end.min(rows.start + 1) } else { rows.end };
        self.cells(rows.start..end)
    }

    /// The cell that every row has, if the column is stored that way.
    pub fn as_uniform(&self) -> Option<Cell<'_>> {
        if let Repr::Uniform(cell) = &self.repr { Some(cell.cell()) } else { None }
    }

    /// Every row's word, if the column is stored that way.
    pub fn as_words(&self) -> Option<&[u64]> {
        if let Repr::Words(words) = &self.repr { Some(words) } else { None }
    }

    /// Appends a cell, and returns about how many bytes of memory that took.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) -> usize {
        match (&mut self.repr, cell) {
            (Repr::Words(words), Cell::Word(word)) if words.len() < words.capacity() => {
                words.push(word);
            }
            (Repr::Uniform(OwnedCell::Word(same)), Cell::Word(word)) if *same == word => {}
            _ => return self.push_other(cell),
        }
        self.len += 1;
        0
    }

    #[inline(never)]
    fn push_other(&mut self, cell: Cell<'_>) -> usize {
        let before = self.heap_bytes();
        self.push_many(cell, 1);
        self.heap_bytes().saturating_sub(before)
    }

    /// Appends a cell `count` times.
    pub fn push_many(&mut self, cell: Cell<'_>, count: usize) {
        match (&mut self.repr, cell) {
            _ if count == 0 => {}
            (Repr::Uniform(uniform), _) if uniform.cell() == cell => {}
            _ if self.len == 0 => self.repr = Repr::Uniform(cell.into()),
            (Repr::Uniform(OwnedCell::Word(first)), Cell::Word(word)) => {
                let mut words = Vec::with_capacity((self.len + count).max(8));
                words.resize(self.len, *first);
                words.resize(self.len + count, word);
                self.repr = Repr::Words(words);
            }
            (Repr::Words(words), Cell::Word(word)) => words.resize(self.len + count, word),
            (Repr::Mixed(mixed), _) => mixed.push(cell, count),
            _ => {
                let mut mixed = Box::<Mixed>::default();
                match self.as_uniform() {
                    Some(uniform) => mixed.push(uniform, self.len),
                    None => self.cells(0..self.len).for_each(|cell| mixed.push(cell, 1)),
                }
                mixed.push(cell, count);
                self.repr = Repr::Mixed(mixed);
            }
        }
        self.len += count;
    }

    /// Appends some rows of another column.
    pub fn extend_from(&mut self, other: &Self, mut rows: Range<usize>) {
        if let Some(cell) = other.as_uniform() {
            return self.push_many(cell, rows.len());
        }
        while let Some(row) = rows.next() {
            if let (Repr::Words(words), Repr::Words(source)) = (&mut self.repr, &other.repr) {
                words.extend_from_slice(&source[row..rows.end]);
                self.len = words.len();
                return;
            }
            self.push(other.get(row));
        }
    }

    /// Appends some rows of another column, last first.
    pub fn extend_reversed(&mut self, other: &Self, rows: Range<usize>) {
        match other.as_uniform() {
            Some(cell) => self.push_many(cell, rows.len()),
            None => self.extend(other.cells(rows).rev()),
        }
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = len;
        match &mut self.repr {
            Repr::Uniform(_) => {}
            Repr::Words(words) => words.truncate(len),
            Repr::Mixed(_) if len == 0 => *self = Self::absent(0),
            Repr::Mixed(mixed) => {
                mixed.states.truncate(len);
                mixed.slots.truncate(len);
            }
        }
    }

    /// Whether every row has a value.
    pub fn is_full(&self) -> bool {
        match &self.repr {
            Repr::Uniform(cell) => self.len == 0 || cell.cell().is_value(),
            Repr::Words(_) => true,
            Repr::Mixed(mixed) => {
                !mixed.states.iter().any(|state| matches!(state, State::Absent | State::Null))
            }
        }
    }

    /// Whether some of these rows may be [`Cell::Null`].
    pub(crate) fn has_null(&self, rows: Range<usize>) -> bool {
        match &self.repr {
            Repr::Uniform(cell) => *cell == OwnedCell::Null,
            Repr::Words(_) => false,
            Repr::Mixed(mixed) => mixed.states[rows].contains(&State::Null),
        }
    }

    /// The total length of the byte values in some rows.
    pub fn value_bytes(&self, rows: Range<usize>) -> usize {
        let length = |cell: Cell<'_>| cell.bytes().map_or(0, <[u8]>::len);
        match &self.repr {
            Repr::Uniform(cell) => length(cell.cell()) * rows.len(),
            Repr::Words(_) => 0,
            Repr::Mixed(mixed) => (mixed.states[rows.clone()].iter().zip(&mixed.slots[rows]))
                .map(|(state, slot)| if *state == State::Bytes { *slot as u32 as usize } else { 0 })
                .sum(),
        }
    }

    /// The memory that the column holds outside itself.
    pub fn heap_bytes(&self) -> usize {
        match &self.repr {
            Repr::Uniform(OwnedCell::Bytes(bytes)) if bytes.spilled() => bytes.capacity(),
            Repr::Uniform(_) => 0,
            Repr::Words(words) => words.capacity() * 8,
            Repr::Mixed(mixed) => {
                size_of::<Mixed>() + mixed.slots.capacity() * 9 + mixed.data.capacity()
            }
        }
    }
}

impl<'a> Extend<Cell<'a>> for Column {
    fn extend<I: IntoIterator<Item = Cell<'a>>>(&mut self, cells: I) {
        for cell in cells {
            self.push(cell);
        }
    }
}

impl<'a> FromIterator<Cell<'a>> for Column {
    fn from_iter<I: IntoIterator<Item = Cell<'a>>>(cells: I) -> Self {
        let mut column = Self::default();
        column.extend(cells);
        column
    }
}
