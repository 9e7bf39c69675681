//! Reads the log back, tells a torn end from damage, and goes on past the damage.
#![deny(clippy::indexing_slicing)]

use std::ops::Range;

use super::frame::{self, Found, Mark};
use super::{EXTENSION, FIRST_FRAME_OFFSET, FORMAT, HEADING_OFFSETS, IDENTITY_BYTES, segment_name};
use crate::bytes::Input;
use crate::damage::{Damage, Loss};
use crate::disk::{Directory, File, SECTOR_BYTES, number_in};
use crate::error::{Decoded, Error, Result};
use crate::format::{HEADER_BYTES, read_sealed};
use crate::manifest::Manifest;
use crate::mutation::Mutation;
use crate::timekeeper::HighWater;
use crate::version::Tables;

/// A good frame.
pub(crate) struct Piece<'a> {
    pub segment: u64,
    pub high_water: HighWater,
    pub mutations: &'a [u8],
}

/// A damaged stretch of a segment.
pub(crate) struct Flaw {
    pub segment: u64,
    pub damage: Damage,
    pub bytes: Vec<u8>,
}

struct Segment {
    file: File,
    salt: u64,
    size: u64,
    previous_end: u64,
}

struct Replay<'a> {
    directory: &'a Directory,
    tables: &'a Tables,
    flaws: Vec<Flaw>,
}

pub(crate) fn decode_mutations(bytes: &[u8]) -> Decoded<Vec<Mutation>> {
    let (mut input, mut mutations) = (Input(bytes), Vec::new());
    while !input.is_empty() {
        mutations.push(Mutation::decode(&mut input)?);
    }
    Ok(mutations)
}

/// The segments that may hold writes which no SSTable has.
pub(crate) fn segments_of(directory: &Directory, manifest: &Manifest) -> Result<Range<u64>> {
    let names = directory.list()?;
    let numbers = names.iter().filter_map(|name| number_in(name, EXTENSION));
    let last = numbers.fold(manifest.last_segment, u64::max);
    // A flushed segment that could not be removed must not take the log backwards.
    Ok(manifest.replay_from..manifest.replay_from.max(last + 1))
}

/// Gives `apply` every good frame in these segments, in order, and returns the rest.
pub(crate) fn replay(
    directory: &Directory,
    tables: &Tables,
    segments: Range<u64>,
    mut apply: impl FnMut(Piece<'_>) -> Decoded<()>,
) -> Result<Vec<Flaw>> {
    let mut replay = Replay { directory, tables, flaws: Vec::new() };
    let opened = segments.clone().map(|number| replay.open(number)).collect::<Result<Vec<_>>>()?;
    for (at, (number, segment)) in segments.clone().zip(&opened).enumerate() {
        let Some(segment) = segment else { continue };
        let known_end = opened.get(at + 1).and_then(Option::as_ref).map(|next| next.previous_end);
        let is_continued = replay.segment(number, segment, known_end.unwrap_or(0), &mut apply)?;
        if is_continued && number + 1 == segments.end {
            let missing = directory.corrupt(&segment_name(number + 1), "it is missing");
            replay.note(number + 1, missing, vec![Loss::UNKNOWN], &[])?;
        }
    }
    Ok(replay.flaws)
}

fn contents(file: &File) -> Result<Vec<u8>> {
    file.read_what_is_left(0, file.size()? as usize)
}

fn identity(file: &File, offset: u64, number: u64) -> Result<[u64; 3]> {
    FORMAT.check_at(file, offset)?;
    let bytes = read_sealed(file, offset + HEADER_BYTES as u64, IDENTITY_BYTES)?;
    let mut input = Input(&bytes);
    let mut field = || input.u64().map_err(file.malformed(offset));
    match field()? {
        stored if stored == number => Ok([field()?, field()?, field()?]),
        stored => Err(file.corrupt(offset, &format!("it holds segment {stored}"))),
    }
}

impl Replay<'_> {
    fn note(&mut self, segment: u64, error: Error, lost: Vec<Loss>, bytes: &[u8]) -> Result<()> {
        let damage = Damage::from_error(error, lost)?;
        self.flaws.push(Flaw { segment, damage, bytes: bytes.to_vec() });
        Ok(())
    }

    fn open(&mut self, number: u64) -> Result<Option<Segment>> {
        let file = match self.directory.open(&segment_name(number)) {
            Ok(file) => file,
            Err(error) => return self.note(number, error, vec![Loss::UNKNOWN], &[]).map(|()| None),
        };
        let [salt, size, previous_end] = match HEADING_OFFSETS.map(|at| identity(&file, at, number))
        {
            [Ok(fields), Ok(_)] => fields,
            [Ok(fields), Err(error)] | [Err(error), Ok(fields)] => {
                self.note(number, error, Vec::new(), &[])?;
                fields
            }
            [Err(first), Err(second)] => {
                Damage::from_error(second, Vec::new())?;
                self.note(number, first, vec![Loss::UNKNOWN], &contents(&file)?)?;
                return Ok(None);
            }
        };
        Ok(Some(Segment { file, salt, size, previous_end }))
    }

    /// The log is not compressed, so a frame with a few wrong bytes still shows whose rows it had.
    fn note_frames(&mut self, number: u64, file: &File, offset: usize, bytes: &[u8]) -> Result<()> {
        let mutations = frame::presumed_mutations(bytes).and_then(|it| decode_mutations(it).ok());
        let lost = mutations.map_or(vec![Loss::UNKNOWN], |mutations| {
            Loss::merged(mutations.iter().flat_map(|mutation| mutation.losses(self.tables)))
        });
        let error = file.corrupt(offset as u64, "a frame has a bad checksum, and the log goes on");
        self.note(number, error, lost, bytes)
    }

    /// Returns whether the segment says that another follows it.
    fn segment(
        &mut self,
        number: u64,
        Segment { file, salt, size, .. }: &Segment,
        known_end: u64,
        apply: &mut impl FnMut(Piece<'_>) -> Decoded<()>,
    ) -> Result<bool> {
        let bytes = contents(file)?;
        let part = |range: Range<usize>| bytes.get(range).unwrap_or_default();
        // Everything before `end` is accounted for.
        let (mut end, mut offset) = (FIRST_FRAME_OFFSET as usize, FIRST_FRAME_OFFSET as usize);
        while offset < bytes.len() {
            let Some(found) = frame::find(&bytes, *salt, offset) else {
                offset += SECTOR_BYTES;
                continue;
            };
            if end < offset {
                self.note_frames(number, file, end, part(end..offset))?;
            }
            let payload = match found {
                Found::Frame(payload) => payload,
                Found::Mark(mark) => return Ok(mark == Mark::Continued),
            };
            let mut input = Input(payload);
            let applied = HighWater::decode(&mut input).and_then(|high_water| {
                apply(Piece { segment: number, high_water, mutations: input.0 })
            });
            if let Err(malformed) = applied {
                let error = file.malformed(offset as u64)(malformed);
                self.note(number, error, vec![Loss::UNKNOWN], payload)?;
            }
            offset += frame::stored_bytes(payload);
            end = offset;
        }
        if (end as u64) < known_end {
            self.note_frames(number, file, end, part(end..known_end as usize))?;
        } else if known_end == 0 && (bytes.len() as u64) < *size {
            let error = file.corrupt(bytes.len() as u64, "it ends too early");
            self.note(number, error, vec![Loss::UNKNOWN], part(end..bytes.len()))?;
        }
        Ok(false)
    }
}
